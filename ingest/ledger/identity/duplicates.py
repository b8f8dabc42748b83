"""Counts a call once when its reports share no id: a span and the span around it, or a log line and its replay.

The duplicate's counts are dropped, and its labels and ids go to the original. See `ingest.calls.keys`.
"""

from collections import defaultdict

from ingest.calls.keys import Key, Role
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.identity.likeness import SAME_MOMENT_MICROSECONDS, conflict
from ingest.ledger.reports import contributing, counts_of, merged

MAX_COMPARED = 50  # earlier calls under one key that a suspect is compared with
# For a key in each role, the roles in which stored calls that hold it can change something.
_COUNTERPARTS = {
    Role.ORIGINAL: (Role.DUPLICATE, Role.LOOKALIKE),
    Role.DUPLICATE: (Role.ORIGINAL, Role.DUPLICATE),
    Role.LOOKALIKE: (Role.ORIGINAL,),
}
Holders = dict[Key, list[str]]  # the ids of the calls that hold each key


def fold(calls: Calls) -> None:
    stored = _StoredHolders(calls)
    stored.load([Key(Role.ORIGINAL, name) for r in calls.labels for role, name in r.keys if role is Role.LABELS])
    # A call that takes over a duplicate's keys may have duplicates under them, so each change starts a round.
    while True:
        found_more = stored.load_counterparts()
        holders = _holders(calls)
        if _drop_duplicates(calls, holders) or _pass_on_labels(calls, holders) or found_more:
            continue
        return


class _StoredHolders:
    """Brings in stored calls by their keys, asking for each key once."""

    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self.asked: set[Key] = set()
        self.moments_asked: set[tuple[str, int]] = set()

    def load(self, keys: list[Key]) -> None:
        names = defaultdict(list)
        for role, name in set(keys) - self.asked:
            names[role].append(name)
        self.asked.update(keys)
        for role, wanted in names.items():
            # Every holder of a key's labels has the same ones, and a span may have any number of children.
            self.calls.load(store.by_key(self.calls.project_id, role, wanted, just_one=role is Role.LABELS))

    def load_counterparts(self) -> bool:
        """Returns whether it found any."""
        calls, keys, moments = self.calls, [], set()
        for reports in calls.reports.values():
            for report in reports:
                for role, name in report.keys:
                    keys += [Key(other, name) for other in _COUNTERPARTS.get(role, ())]
                    if role is Role.ORIGINAL:
                        keys.append(Key(Role.LABELS, name))
                    elif role is Role.SIMULTANEOUS:
                        moments.add((name, report.timestamp))
        known = len(calls.stored)
        self.load(keys)
        near = [
            (name, timestamp - SAME_MOMENT_MICROSECONDS, timestamp + SAME_MOMENT_MICROSECONDS)
            for name, timestamp in moments - self.moments_asked
        ]
        self.moments_asked |= moments
        calls.load(store.by_key_and_time(calls.project_id, Role.SIMULTANEOUS, near))
        return len(calls.stored) > known


def _holders(calls: Calls) -> Holders:
    """Nothing is a duplicate under a key that a log has shown to be shared."""
    holders: Holders = defaultdict(list)
    for call_id, reports in calls.reports.items():
        for key in {key for report in reports for key in report.keys}:
            holders[key].append(call_id)
    shared = {name for role, name in holders if role is Role.SHARED}
    shared |= store.keys_in_use(
        calls.project_id, Role.SHARED, [name for role, name in holders if role is Role.DUPLICATE]
    )
    for name in shared:
        holders.pop(Key(Role.DUPLICATE, name), None)
    return holders


def _drop_duplicates(calls: Calls, holders: Holders) -> bool:
    """Returns whether there were any."""
    changed = False
    suspected = [key for key in holders if key.role in (Role.DUPLICATE, Role.LOOKALIKE, Role.SIMULTANEOUS)]
    # Lookalikes go first, since their originals may be duplicates themselves.
    for key in sorted(suspected, key=lambda key: key.role is not Role.LOOKALIKE):
        call_ids = holders[key]
        originals = holders.get(Key(Role.ORIGINAL, key.name), [])
        if len(call_ids) == 1 and not originals:
            continue
        if any(call_id not in calls.reports for call_id in (*call_ids, *originals)):
            continue  # one of them has just given way, so the next round sees who holds the key now
        for duplicate, its_originals in _find_duplicates(calls, key, call_ids, originals).items():
            _give_way(calls, key, duplicate, its_originals)
            changed = True
    return changed


def _find_duplicates(calls: Calls, key: Key, suspects: list[str], originals: list[str]) -> dict[str, list[str]]:
    """Each duplicate, with the calls that it gives way to. One with usage never gives way to one without."""

    def has_usage(call_id: str) -> bool:
        return any(report.usage for report in calls.reports[call_id])

    def time_of(call_id: str) -> int:
        return min(report.timestamp for report in calls.reports[call_id] if key in report.keys)

    def input_of(call_id: str) -> int:
        return max(counts_of(report).input for report in calls.reports[call_id])

    def users_of(call_id: str) -> set[str]:
        return {report.user for report in calls.reports[call_id]} - {""}

    def is_same_call(earlier: str, later: str) -> bool:
        if key.role is Role.SIMULTANEOUS:
            same_moment = time_of(later) - time_of(earlier) <= SAME_MOMENT_MICROSECONDS
            return same_moment and not conflict(users_of(earlier), users_of(later))
        return key.role is Role.DUPLICATE and input_of(later) in (0, input_of(earlier))

    def precedence(call_id: str) -> tuple[bool, bool, int, str]:
        unfinished = key.role is Role.DUPLICATE and all(report.status != "ok" for report in calls.reports[call_id])
        return not has_usage(call_id), unfinished, time_of(call_id), call_id

    found = {}
    kept: list[str] = []
    for suspect in sorted(suspects, key=precedence):
        others = [call_id for call_id in originals if call_id != suspect]
        if suspect in originals and any(_is_original(report, key) for report in calls.reports[suspect]):
            found[suspect] = [suspect]  # a replay under the original's own id
        elif others and (any(map(has_usage, others)) or not has_usage(suspect)):
            found[suspect] = others
        elif same := [call_id for call_id in kept if is_same_call(call_id, suspect)]:
            found[suspect] = same[-1:]
        elif key.role is not Role.LOOKALIKE:
            kept = [*kept[-MAX_COMPARED:], suspect]
        if suspect in originals and suspect in found:
            break  # which changes who holds the key
    return found


def _is_original(report: Report, key: Key) -> bool:
    return Key(Role.ORIGINAL, key.name) in report.keys and key not in report.keys and not report.only_labels


def _give_way(calls: Calls, key: Key, call_id: str, originals: list[str]) -> None:
    """Another tool's report of the call stays, since it does not depend on the duplicate."""
    reports = calls.reports[call_id]
    leaving = [report for report in reports if key in report.keys]
    if call_id not in originals:
        sources = {report.source for report in leaving}
        leaving = [report for report in reports if report.source in sources and not report.only_labels]
    labels = [report for report in reports if report.only_labels]
    staying = [report for report in reports if report not in leaving and not report.only_labels]
    calls.keep(call_id, staying + labels if staying else [])
    for original in originals:
        calls.add(original, [_labels_of(key, leaving), *labels])


def _labels_of(key: Key, reports: list[Report]) -> Report:
    """What is left of a duplicate: whom it was for, its ids, and the keys under which it has duplicates itself."""
    whole = merged(contributing(reports))
    keys = {Key(Role.LABELS, key.name)}
    for report in reports:
        joined_from = [name for role, name in report.keys if role is Role.JOINED]
        keys.update(Key(Role.ID, name) for name in (*report.ids, *(joined_from or [report.call_id])))
        keys.update(held for held in report.keys if held.role is Role.ORIGINAL)
    return Report(
        undated=True,
        status="error",  # the lowest, so that it never decides a call's status
        provider=whole.provider if whole.provider_named else "",
        provider_named=whole.provider_named,
        session_id=whole.session_id,
        user=whole.user,
        tags=whole.tags,
        billed_cost=whole.billed_cost if key.role is Role.SIMULTANEOUS else None,
        keys=tuple(sorted(keys)),
    )


def _pass_on_labels(calls: Calls, holders: Holders) -> bool:
    """Gives a key's labels to each of its originals, so that a late one gets them too. Returns whether any did."""
    by_name: dict[str, list[Report]] = defaultdict(list)
    held = [report for key, ids in holders.items() if key.role is Role.LABELS for report in calls.reports[ids[0]]]
    for report in (*calls.labels, *held):
        for role, name in report.keys:
            if role is Role.LABELS and report not in by_name[name]:
                by_name[name].append(report)
    changed = False
    for name, labels in by_name.items():
        for call_id in holders.get(Key(Role.ORIGINAL, name), ()):
            if lacking := [report for report in labels if _adds_something(report, calls.reports[call_id])]:
                calls.add(call_id, lacking)
                changed = True
    return changed


def _adds_something(labels: Report, reports: list[Report]) -> bool:
    if labels in reports:
        return False
    own = [report for report in reports if not report.only_labels]
    gives_session = bool(labels.session_id) and not any(report.session_id for report in own)
    gives_user = bool(labels.user) and not any(report.user for report in own)
    gives_tags = any(all(name not in report.tags for report in own) for name in labels.tags)
    return gives_session or gives_user or gives_tags or labels.holds(Role.ID)
