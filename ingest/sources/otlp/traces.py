"""What the spans of one export tell of each other."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.sources.labels import fit
from ingest.sources.otlp import spans
from ingest.sources.otlp.labels import SESSION, USER
from ingest.sources.otlp.wire import Record

WINDOW = 5000  # spans that are held at once; an SDK exports 512


class Owner(NamedTuple):
    session_id: str = ""
    user: str = ""


def read(records: Iterator[Record]) -> Iterator[Record | LoggedEvent]:
    """The spans that are calls, and the labels of those that are not. Give each to `to_event`."""
    while window := list(islice(records, WINDOW)):
        yield from _read_window(window)


def to_event(item: Record | LoggedEvent) -> LoggedEvent | None:
    return spans.from_span(item) if isinstance(item, Record) else item


def _read_window(records: list[Record]) -> Iterator[Record | LoggedEvent]:
    """A call takes the session and user that it lacks from the nearest span above it that has them."""
    calls, parents, owners = [], {}, {}
    for span in records:
        parents[span.key] = span.parent_key
        owners[span.key] = Owner(span.text(*SESSION), span.text(*USER))
        if spans.is_call(span):
            calls.append(span)
    _inherit(owners, parents)
    for call in calls:
        inherited = owners.get(call.parent_key, Owner())
        call.default(SESSION, inherited.session_id)
        call.default(USER, inherited.user)
    by_key = {call.key: call for call in calls}
    _share_ids(by_key)
    yield from calls
    # A span ends after its children, so they may have come in an earlier export.
    for key, owner in owners.items():
        if any(owner) and key not in by_key:
            keys = (Key(Role.LABELS, key),)
            yield fit(LoggedEvent(status="error", session_id=owner.session_id, user=owner.user, keys=keys))


def _inherit(owners: dict[str, Owner], parents: dict[str, str]) -> None:
    """Fills in each owner from the spans above. It empties `parents`, so that even a loop of spans ends."""
    for key in owners:
        path = []
        while key in parents:
            path.append(key)
            key = parents.pop(key)
        above = owners.get(key, Owner())
        for below in reversed(path):
            own = owners[below]
            above = owners[below] = Owner(own.session_id or above.session_id, own.user or above.user)


def _share_ids(calls: dict[str, Record]) -> None:
    """The only answered call inside another is a second view of it, unless it has an id of its own."""
    inner = [call for call in calls.values() if call.parent_key in calls and not call.failed]
    children = Counter(call.parent_key for call in inner)
    for call in inner:
        if children[call.parent_key] == 1 and not spans.response_id(call):
            shared = spans.response_id(calls[call.parent_key])
            call.default(spans.RESPONSE_ID, shared if len(shared) >= UNIQUE_ID_LENGTH else "")
