"""Counts a call once when its reports share no id: a span and the span around it, or a log line and its replay.

The duplicate's counts are dropped, and its labels and ids go to the original. See `ingest.calls.keys`.
"""

from collections import defaultdict

from ingest.calls.keys import Key, Role
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.reports import contributing, counts_of, merged

SAME_MOMENT_MICROSECONDS = 2 * 10**6
# For a key in each role, the roles in which stored calls that hold it can change something.
_COUNTERPARTS = {
    Role.ORIGINAL: (Role.DUPLICATE, Role.LOOKALIKE),
    Role.DUPLICATE: (Role.ORIGINAL, Role.DUPLICATE),
    Role.LOOKALIKE: (Role.ORIGINAL,),
}
Holders = dict[Key, list[str]]  # the ids of the calls that hold each key


def fold(calls: Calls, labels: list[Report]) -> None:
    """`labels` come from spans that are no calls, for the calls inside them."""
    stored = _StoredHolders(calls)
    stored.load([Key(Role.ORIGINAL, key.name) for report in labels for key in report.keys])
    changed = True
    while changed:  # a call that takes over a duplicate's keys may have duplicates of its own under them
        changed = stored.load_counterparts()
        holders = _holders(calls)
        changed |= _drop_duplicates(calls, holders) or _pass_on_labels(calls, holders, labels)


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
        calls.project_id, Role.SHARED, (name for role, name in holders if role is Role.DUPLICATE)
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
        for duplicate, heirs in _find_duplicates(calls, key, call_ids, originals).items():
            _give_way(calls, key, duplicate, heirs)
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

    def is_same_call(earlier: str, later: str) -> bool:
        if key.role is Role.SIMULTANEOUS:
            return time_of(later) - time_of(earlier) <= SAME_MOMENT_MICROSECONDS
        return key.role is Role.DUPLICATE and input_of(later) in (0, input_of(earlier))

    def precedence(call_id: str) -> tuple[bool, bool, int, str]:
        unfinished = key.role is Role.DUPLICATE and all(report.status != "ok" for report in calls.reports[call_id])
        return not has_usage(call_id), unfinished, time_of(call_id), call_id

    found = {}
    standing: list[str] = []
    for suspect in sorted(suspects, key=precedence):
        others = [call_id for call_id in originals if call_id != suspect]
        if suspect in originals and any(_is_original(report, key) for report in calls.reports[suspect]):
            found[suspect] = [suspect]  # a replay under the original's own id
        elif others and (any(map(has_usage, others)) or not has_usage(suspect)):
            found[suspect] = others
        elif same := [call_id for call_id in standing if is_same_call(call_id, suspect)]:
            found[suspect] = same[-1:]
        elif key.role is Role.DUPLICATE:
            standing.append(suspect)
        else:
            standing = [suspect]
        if suspect in originals and suspect in found:
            break  # which changes who holds the key
    return found


def _is_original(report: Report, key: Key) -> bool:
    return Key(Role.ORIGINAL, key.name) in report.keys and key not in report.keys and not report.only_labels


def _give_way(calls: Calls, key: Key, call_id: str, heirs: list[str]) -> None:
    reports = calls.reports[call_id]
    leaving = [report for report in reports if key in report.keys] if heirs == [call_id] else reports
    calls.keep(call_id, [report for report in reports if report not in leaving])
    passed_on = [_labels_of(key, leaving), *(report for report in leaving if report.only_labels)]
    for heir in heirs:
        calls.add(heir, passed_on)


def _labels_of(key: Key, reports: list[Report]) -> Report:
    """What is left of a duplicate: whom it was for, its ids, and the keys under which it has duplicates itself."""
    own = [report for report in reports if not report.only_labels]
    whole = merged(contributing(own))
    keys = {Key(Role.LABELS, key.name), Key(Role.ID, whole.call_id)}
    for report in own:
        keys.update(Key(Role.ID, name) for name in report.ids)
        keys.update(held for held in report.keys if held.role is Role.ORIGINAL)
    return Report(
        undated=True,
        status="error",
        session_id=whole.session_id,
        user=whole.user,
        tags=whole.tags,
        billed_cost=whole.billed_cost if key.role is Role.SIMULTANEOUS else None,
        keys=tuple(sorted(keys)),
    )


def _pass_on_labels(calls: Calls, holders: Holders, arriving: list[Report]) -> bool:
    """Gives a key's labels to each of its originals, so that a late one gets them too. Returns whether any did."""
    by_name: dict[str, list[Report]] = defaultdict(list)
    held = [report for key, ids in holders.items() if key.role is Role.LABELS for report in calls.reports[ids[0]]]
    for report in (*arriving, *held):
        for role, name in report.keys:
            if role is Role.LABELS and report not in by_name[name]:
                by_name[name].append(report)
    changed = False
    for name, labels in by_name.items():
        for call_id in holders.get(Key(Role.ORIGINAL, name), ()):
            if news := [report for report in labels if _is_news(report, calls.reports[call_id])]:
                calls.add(call_id, news)
                changed = True
    return changed


def _is_news(labels: Report, reports: list[Report]) -> bool:
    if labels in reports:
        return False
    own = [report for report in reports if not report.only_labels]
    gives_session = bool(labels.session_id) and not any(report.session_id for report in own)
    gives_user = bool(labels.user) and not any(report.user for report in own)
    return gives_session or gives_user or labels.holds(Role.ID)
