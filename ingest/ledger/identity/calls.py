"""The calls that a batch may change."""

from collections.abc import Iterable

from msgspec import structs

from ingest.calls.entry import Entry
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.reports import unpack


class Calls:
    """Each call's reports, stored and new. A stored call that is left with none is to be withdrawn.

    The rows of relays' logs are not among the reports until `place_relay_rows`.
    """

    def __init__(self, project_id: int, arriving: dict[str, list[Report]], labels: list[Report]) -> None:
        self.project_id = project_id
        self.reports = dict(arriving)  # a list is replaced, never changed, so `is` shows that a call is as it arrived
        self.labels = list(labels)  # they belong to whichever calls hold their keys
        self.stored: dict[str, Entry] = {}
        self._stored_reports: dict[str, list[Report]] = {}
        self._looked_up: set[str] = set()
        self.relay_rows: dict[str, list[Report]] = {}  # by the id that they arrived under
        self.holder_of_row: dict[str, str] = {}  # the call that each is stored in
        self._stored_rows: dict[str, list[Report]] = {}
        self._stored_with_rows: dict[str, list[Report]] = {}
        for call_id in {report.call_id for reports in arriving.values() for report in reports if report.relay}:
            own = [report for report in arriving[call_id] if not report.relay]
            self.relay_rows[call_id] = [r for r in arriving[call_id] if r.relay] if own else arriving[call_id]
            self.keep(call_id, own)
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
                known = unpack(entry)
                if known[-1].relay:  # rows are stored last
                    known = self._set_rows_apart(entry.call_id, known)
                if known:
                    self._stored_reports[entry.call_id] = known
                    arriving = [report for report in self.reports.get(entry.call_id, ()) if report not in known]
                    self.reports[entry.call_id] = known + arriving

    def _set_rows_apart(self, call_id: str, reports: list[Report]) -> list[Report]:
        """Returns the call's other reports."""
        self._stored_with_rows[call_id] = reports
        rows = [structs.replace(report, call_id=report.request_id) for report in reports if report.relay]
        for row_id in {row.call_id for row in rows}:
            known = self._stored_rows[row_id] = [row for row in rows if row.call_id == row_id]
            if arriving := self.relay_rows.get(row_id, []):
                known = [_corrected(row, arriving[-1]) for row in known]
            self.relay_rows[row_id] = known + [row for row in arriving if row not in known]
            self.holder_of_row[row_id] = call_id
        return [report for report in reports if not report.relay]

    def has_new_rows(self, row_id: str) -> bool:
        return self.relay_rows[row_id] != self._stored_rows.get(row_id)

    def place_relay_rows(self, partners: dict[str, str]) -> None:
        """The last step. A row with no partner is a call by itself."""
        for row_id, rows in self.relay_rows.items():
            if row_id in partners or row_id in self.reports:
                self.add(partners.get(row_id, row_id), rows)
            else:
                self.reports[row_id] = rows
        self._stored_reports |= self._stored_with_rows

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


def _corrected(stored: Report, latest: Report) -> Report:
    """The relay's name, unit and error of clock are the user's word, so the latest import of a row stands."""
    assert stored.relay and latest.relay
    quota_per_dollar = latest.relay.quota_per_dollar or stored.relay.quota_per_dollar
    row = structs.replace(stored.relay, clock_ahead=latest.relay.clock_ahead, quota_per_dollar=quota_per_dollar)
    return structs.replace(
        stored,
        provider=latest.provider,
        timestamp=stored.timestamp + (stored.relay.clock_ahead - latest.relay.clock_ahead) * 10**6,
        relay=row,
        billed_cost=row.charge,
    )
