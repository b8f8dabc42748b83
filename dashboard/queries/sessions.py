"""Sessions and their turns."""

from heapq import nlargest, nsmallest
from typing import NamedTuple

from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.models import Request, Session

ORDERS = {"recent": "-last_seen", "spend": "-spend", "lost": "-lost", "hit_rate": "hit_rate"}


class SessionPage(NamedTuple):
    sessions: list[Session]
    next: str | None


class Turn(NamedTuple):
    number: int
    entry: Entry
    gap: int | None  # microseconds since the lane's turn before


def sessions(projects: tuple[int, ...], sort: str, limit: int, after: tuple[float, int] | None = None) -> SessionPage:
    """Keyset-paged. The worst hit rate comes first, and sessions with none are left out of that order."""
    order = ORDERS[sort]
    column, falling = order.lstrip("-"), order.startswith("-")
    rows = Session.objects.filter(**{f"{column}__isnull": False}).order_by(order, "-id" if falling else "id")
    runs = [rows]
    if after:
        # Many sessions may share a value, such as nothing lost, so the rest of that value is its own range.
        value, pk, beyond = *after, "lt" if falling else "gt"
        runs = [rows.filter(**{column: value, f"id__{beyond}": pk}), rows.filter(**{f"{column}__{beyond}": value})]
    keys = (
        run.filter(project_id=project).values_list(column, "id")[: limit + 1] for project in projects for run in runs
    )
    found = (nlargest if falling else nsmallest)(limit + 1, (key for run in keys for key in run))
    page = list(rows.filter(pk__in=[pk for _, pk in found[:limit]]))
    return SessionPage(page, "{!r}_{}".format(*found[limit - 1]) if len(found) > limit else None)


def session_named(projects: tuple[int, ...], session_id: str) -> Session | None:
    if "\0" in session_id:
        return None
    found = Session.objects.filter(project_id__in=projects, session_id=session_id)
    return max(found, key=lambda session: session.last_seen, default=None)


class Timeline:
    """A session's calls in order. Only the ones shown are read in full."""

    def __init__(self, session_pk: int) -> None:
        rows = Request.objects.filter(session_pk__gt=0, session_pk=session_pk)
        self._calls = sorted(
            rows.values_list("timestamp", "request_id", "call_id", "id", "thread", "model", "verdict", "lost")
        )

    def __len__(self) -> int:
        return len(self._calls)

    def __getitem__(self, span: slice) -> list[Turn]:
        return self._turns(range(*span.indices(len(self))))

    def costliest(self, count: int) -> list[Turn]:
        """The turns that lost the most."""
        losing = (n for n, call in enumerate(self._calls) if call[-1])
        return self._turns(nlargest(count, losing, key=lambda n: self._calls[n][-1]))

    def _turns(self, positions: range | list[int]) -> list[Turn]:
        gaps: dict[int, int | None] = dict.fromkeys(positions)
        latest: dict[tuple[str, str], int] = {}
        for n, (timestamp, _, _, _, thread, model, verdict, _) in enumerate(self._calls[: max(gaps, default=-1) + 1]):
            if verdict != "no_input":
                if n in gaps and (thread, model) in latest:
                    gaps[n] = timestamp - latest[thread, model]
                latest[thread, model] = timestamp
        found = {e.id: e for e in store.entries(Request.objects.filter(pk__in=[self._calls[n][3] for n in gaps]))}
        return [Turn(n + 1, found[self._calls[n][3]], gap) for n, gap in gaps.items() if self._calls[n][3] in found]


def turn_before(entry: Entry) -> Entry | None:
    lane = Request.objects.filter(session_pk__gt=0, session_pk=entry.session_pk, thread=entry.thread, model=entry.model)
    earlier = lane.exclude(verdict="no_input").filter(timestamp__lte=entry.timestamp)
    earlier = earlier.exclude(timestamp=entry.timestamp, request_id__gte=entry.request_id)
    return next(iter(store.entries(earlier.order_by("-timestamp", "-request_id")[:1])), None)
