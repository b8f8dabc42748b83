"""What the spans of one export tell of each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.sources.labels import fit
from ingest.sources.otlp import spans
from ingest.sources.otlp.labels import inherit, labels_of
from ingest.sources.otlp.wire import Labels, Record

WINDOW = 5000  # spans that are held at once; an SDK exports 512
_SHORTEST_CALL_NANOSECONDS = 10 * 10**6


class Ancestry(NamedTuple):
    """What a span and those above it in its export give to the spans below."""

    labels: Labels
    missing: str  # the key of the next span above them, or empty if the export has the trace's root


def read(records: Iterator[Record]) -> Iterator[Record | LoggedEvent]:
    """The spans that are calls, and the labels of those that are not. Give each to `to_event`."""
    while window := list(islice(records, WINDOW)):
        yield from _read_window(window)


def to_event(item: Record | LoggedEvent) -> LoggedEvent | None:
    return spans.from_span(item) if isinstance(item, Record) else item


def _read_window(records: list[Record]) -> Iterator[Record | LoggedEvent]:
    """A call takes each label that it lacks from the nearest span above it that has one."""
    calls, others, parents, own_labels = [], [], {}, {}
    for span in records:
        key = span.key
        parents[key] = span.parent_key
        own_labels[key] = span.labels = labels_of(span)
        if spans.is_call(span):
            calls.append(span)
        elif not _is_quick_query(span):
            others.append(key)
    by_key = {call.key: call for call in calls}
    ancestries = _ancestries([*others, *(call.parent_key for call in calls)], own_labels, parents)
    for call in calls:
        if ancestry := ancestries.get(call.parent_key):
            call.inherited = ancestry.labels
    _share_ids(by_key)
    yield from calls
    yield from _for_other_exports({key: ancestries[key] for key in others})


def _is_quick_query(span: Record) -> bool:
    """Most of an app's spans are. No call is below one, though a slower query may wait for an embedding."""
    is_query = "db.system" in span.attributes or "db.system.name" in span.attributes
    return is_query and span.end - span.start < _SHORTEST_CALL_NANOSECONDS


def _ancestries(keys: list[str], own_labels: dict[str, Labels], parents: dict[str, str]) -> dict[str, Ancestry]:
    """It takes each span out of `parents` as it passes, so that even a loop of spans ends."""
    found: dict[str, Ancestry] = {}
    for key in keys:
        path = []
        while key in parents:
            path.append(key)
            key = parents.pop(key)
        if not path:
            continue
        labels, missing = found.get(key) or Ancestry(Labels(), key)
        for below in reversed(path):
            labels = inherit(own_labels[below], labels)
            found[below] = Ancestry(labels, missing)
    return found


def _for_other_exports(ancestries: dict[str, Ancestry]) -> Iterator[LoggedEvent]:
    """Calls below these spans may come earlier or later. Spans that give the same labels share one event."""
    alike: dict[Any, list[str]] = defaultdict(list)
    for key, (labels, missing) in ancestries.items():
        if missing or labels.session_id or labels.user or labels.tags:
            alike[missing, labels.session_id, labels.user, str(labels.tags)].append(key)
    for keys in alike.values():
        labels, missing = ancestries[keys[0]]
        event = LoggedEvent(status="error", session_id=labels.session_id, user=labels.user, tags=labels.tags)
        event.keys = tuple(Key(Role.LABELS, key) for key in keys)
        if missing:
            event.keys += (Key(Role.PARENT, missing),)
        yield fit(event)


def _share_ids(calls: dict[str, Record]) -> None:
    """The only answered call inside another is a second view of it, unless it has an id of its own."""
    inner = [call for call in calls.values() if call.parent_key in calls and not call.failed]
    children = Counter(call.parent_key for call in inner)
    for call in inner:
        if children[call.parent_key] == 1 and not spans.response_id(call):
            shared = spans.response_id(calls[call.parent_key])
            call.default(spans.RESPONSE_ID, shared if len(shared) >= UNIQUE_ID_LENGTH else "")
