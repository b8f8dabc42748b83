"""Counts a call once when its reports share no id: a span and the span around it, or a log line and its replay.

An original claims a key, and so does a report that may be a copy. The copy stands until a better claim to that key
is known, and is withdrawn if it came first. So the order of arrival does not matter.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import structs

from ingest.bills.allotting import ids_of
from ingest.bills.matching import match
from ingest.calls.entry import Entry
from ingest.calls.report import Report
from ingest.intake.recording import record_or_set_aside
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.locks import ProjectSettings, writing
from ingest.ledger.posting import post, remove
from ingest.models import Claim
from ingest.runtime import sql
from pricing import book
from pricing.card import fingerprint

MAX_NESTING = 8
_LOOSE = 2**62  # in place of a time, for a copy that yields to no other copy


class Claimant(NamedTuple):
    report: Report
    originals: tuple[str, ...]  # the keys under which other reports may copy this one
    copy: str  # the key under which this one may copy another
    loose: bool  # separate calls may share that key, so only an original displaces it

    def stake(self, *, as_copy: bool) -> "Stake":
        report = self.report
        copied_at = _LOOSE if self.loose or report.undated else report.timestamp
        return Stake(int(not report.usage), copied_at if as_copy else 0, report.call_id)


class Stake(NamedTuple):
    """A row of `Claim`, less its key. The least is the best."""

    uncounted: int
    copied_at: int
    call_id: str

    def yields_to(self, best: "Stake") -> bool:
        if not best.copied_at:
            return bool(self.copied_at)
        return 0 < self.copied_at < _LOOSE and best.call_id != self.call_id


_COLUMNS = ("key", *Stake._fields)
_FIND = f'SELECT {sql.quoted(_COLUMNS, "c.")} FROM wanted CROSS JOIN {Claim._meta.db_table} c WHERE c."key" = k0'


def sift(project_id: int, claimants: list[Claimant]) -> list[Report]:
    """Returns the reports that are still to be recorded.

    A copy that stands is recorded here, under the lock, so that no original can miss it while it waits in the inbox.
    """
    certain = [c.report for c in claimants if not c.copy]
    originals = [(_hashed(project_id, key), c.stake(as_copy=False)) for c in claimants for key in c.originals]
    copies = [(_hashed(project_id, c.copy), c.stake(as_copy=True), c.report) for c in claimants if c.copy]
    if not (originals or copies):
        return certain
    with writing(project_id) as project:
        overtaken, best = _stake([*originals, *((key, stake) for key, stake, _ in copies)])
        stored = store.by_call_id(project_id, overtaken)
        _withdraw(project, list(stored.values()))
        dropped = {overtaken[call_id]: labels(e.session_id, e.user, e.tag_values) for call_id, e in stored.items()}
        standing = []
        for key, stake, report in copies:
            if stake.yields_to(best[key]):
                dropped[key] = labels(report.session_id, report.user, report.tags)
            else:
                standing.append(report)
        if standing:
            record_or_set_aside(project_id, standing)
        return certain + _inherited(project_id, dropped)


def labels(session_id: str, user: str, tags: dict[str, str]) -> Report:
    """What a copy leaves to its originals. With no usage, time or success, it outranks none of their reports."""
    return Report(undated=True, status="error", session_id=session_id, user=user, tags=tags)


def bequests(project_id: int, left: dict[str, Report]) -> list[Report]:
    """The reports that give these `labels`, of spans that are no calls, to the calls that have claimed their keys."""
    return _inherited(project_id, {_hashed(project_id, key): report for key, report in left.items()})


def _hashed(project_id: int, key: str) -> int:
    return fingerprint(f"{project_id}/{key}".encode())


def _stakes(keys: Iterable[int]) -> set[tuple[int, Stake]]:
    return {(key, Stake(*rest)) for key, *rest in sql.for_each(_FIND, [(key,) for key in keys])}


def _stake(new: list[tuple[int, Stake]]) -> tuple[dict[str, int], dict[int, Stake]]:
    """Saves the claims that hold. Returns the stored calls that lost, with their keys, and each key's best claim."""
    known = _stakes({key for key, _ in new})
    ranked = sorted(known.union(new))
    best = dict(reversed(ranked))
    lost = {(key, stake) for key, stake in ranked if stake.yields_to(best[key])}
    settled = known | lost
    sql.insert(Claim, _COLUMNS, [(key, *stake) for key, stake in ranked if (key, stake) not in settled])
    sql.delete(Claim, _COLUMNS, [(key, *stake) for key, stake in known & lost])
    return {stake.call_id: key for key, stake in known & lost}, best


def _withdraw(project: ProjectSettings, entries: list[Entry]) -> None:
    """Takes requests out of their sessions, which judges the later turns again, and then out of the ledger."""
    if not entries:
        return
    loose = [structs.replace(entry, session_id="", session_pk=0) for entry in entries]
    post(project, list(zip(entries, loose, strict=True)), {})
    remove(project, loose)
    if billed_ids := {name for entry in entries if entry.bill for name in ids_of(entry)}:
        match(project, billed_ids, Costing(book.current()))


def _inherited(project_id: int, left: dict[int, Report]) -> list[Report]:
    """Addresses each key's labels to the calls that hold it. One that has yielded, under its own id, passes them on."""
    keys = [key for key, report in left.items() if report.session_id or report.user or report.tags]
    heirs, calls = set(), {(stake.call_id, key) for key, stake in _stakes(keys)}
    for _ in range(MAX_NESTING):
        own = {_hashed(project_id, call_id): call_id for call_id, _ in calls}
        inner = defaultdict(list)
        for key, stake in _stakes(own):
            inner[own[key]].append(stake)
        yielded = {call_id for call_id, stakes in inner.items() if not any(stake.copied_at for stake in stakes)}
        heirs |= {(call_id, key) for call_id, key in calls if call_id not in yielded}
        calls = {(stake.call_id, key) for call_id, key in calls if call_id in yielded for stake in inner[call_id]}
    return [structs.replace(left[key], call_id=call_id) for call_id, key in sorted(heirs)]
