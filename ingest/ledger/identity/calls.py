"""The calls that a batch may change."""

from collections.abc import Iterable

from msgspec import structs

from ingest.calls.entry import Entry
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.reports import unpack


class Calls:
    """Each call's reports, stored and new. A stored call that is left with none is to be withdrawn."""

    def __init__(self, project_id: int, arriving: dict[str, list[Report]], labels: list[Report]) -> None:
        self.project_id = project_id
        self.reports = dict(arriving)  # a list is replaced, never changed, so `is` shows that a call is as it arrived
        self.labels = list(labels)  # they belong to whichever calls hold their keys
        self.stored: dict[str, Entry] = {}
        self._stored_reports: dict[str, list[Report]] = {}
        self._looked_up: set[str] = set()
        self.load_ids(arriving)

    def load_ids(self, call_ids: Iterable[str]) -> None:
        """Brings in the stored calls that have these ids."""
        wanted = [call_id for call_id in call_ids if call_id not in self._looked_up]
        self._looked_up.update(wanted)
        self.load(store.by_call_id(self.project_id, wanted).values())

    def load(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.call_id not in self.stored:
                self.stored[entry.call_id] = entry
                self._looked_up.add(entry.call_id)
                known = self._stored_reports[entry.call_id] = unpack(entry)
                arriving = [report for report in self.reports.get(entry.call_id, ()) if report not in known]
                self.reports[entry.call_id] = known + arriving

    def has_changed(self, call_id: str) -> bool:
        """Whether it is new, or has other reports than are stored."""
        return self.reports.get(call_id) != self._stored_reports.get(call_id)

    def is_stored_as(self, call_id: str, reports: list[Report]) -> bool:
        return reports == self._stored_reports[call_id]

    def add(self, call_id: str, reports: Iterable[Report]) -> None:
        """Load the call first, in case it is stored."""
        renamed = [r if r.only_labels else structs.replace(r, call_id=call_id) for r in reports]
        self.reports[call_id] = self.reports.get(call_id, []) + renamed

    def keep(self, call_id: str, reports: list[Report]) -> None:
        """Leaves the call with only these of its reports."""
        if reports:
            self.reports[call_id] = reports
        else:
            del self.reports[call_id]
