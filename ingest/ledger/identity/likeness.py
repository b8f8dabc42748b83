"""Whether two tools that share no id saw the same call."""

from functools import lru_cache
from typing import NamedTuple

from ingest.calls.keys import Role
from ingest.calls.report import UNIQUE_ID_LENGTH, Report
from ingest.ledger.reports import best_of, counts_of
from pricing import names

SAME_MOMENT_MICROSECONDS = 2 * 10**6  # allows for two hosts' clocks
DISTINCTIVE_OUTPUT = 10  # tokens; separate calls often share a shorter count, as embeddings and classifiers do
_SAME_INSTANT_MICROSECONDS = 250_000
_ROUNDING_MICROSECONDS = 20_000
_LONGEST_CALL_MICROSECONDS = 10 * 60 * 10**6
EVENTS_API = "events"  # the source of a report that names none
PROXY = "litellm"  # it may answer under an id of its own, and knows users by its own names
LOG = "log"  # it dates a call by a line that was written while the call ran


class Likeness(NamedTuple):
    """What any other tool would also say of a call."""

    sources: frozenset[str]
    start: int
    end: int  # the same as `start` if it is unknown
    input: int
    output: int | None  # unknown if the call was reported before it ended
    model: str
    response_ids: set[str]  # those that the provider gave
    upstream_ids: set[str]
    users: set[str]
    sessions: set[str]

    @classmethod
    def of(cls, reports: list[Report]) -> "Likeness | None":
        """`None` for a call with no time, or an answered one with no counts."""
        dated = [report for report in reports if not report.undated]
        if not dated:
            return None
        best = best_of(dated)
        counts = counts_of(best)
        if not any(counts) and best.status != "error":
            return None
        timed = next((report for report in (best, *dated) if report.source != LOG), best)
        direct = [report for report in reports if report.source != PROXY and not report.only_labels]
        return cls(
            sources=frozenset(report.source for report in reports if not report.only_labels),
            start=timed.timestamp,
            end=timed.timestamp + 1000 * (timed.latency_ms or 0),
            input=counts.input,
            output=None if best.status == "incomplete" or best.overstates_output else counts.output,
            model=plain_name(next((report.model for report in (best, *dated) if report.model), "")),
            response_ids={report.response_id for report in direct if _has_unique_id(report)},
            upstream_ids={report.upstream_request_id for report in reports} - {""},
            users={report.user for report in direct} - {""},
            sessions={report.session_id for report in direct} - {""},
        )

    @property
    def is_only_logged(self) -> bool:
        """Then `start` is some time during the call."""
        return self.sources == {LOG}

    @property
    def reach(self) -> tuple[int, int]:
        """The first and last time that another tool may have given the call."""
        before = _LONGEST_CALL_MICROSECONDS if self.is_only_logged else SAME_MOMENT_MICROSECONDS
        return self.start - before, self.end + SAME_MOMENT_MICROSECONDS


def may_be_one_call(a: Likeness, b: Likeness) -> bool:
    """For two calls with the same input count, from different sources."""
    if a.output != b.output and None not in (a.output, b.output):
        return False
    if a.model and b.model and a.model != b.model:
        return False
    if (a.response_ids and b.response_ids) or conflict(a.upstream_ids, b.upstream_ids):
        return False
    if a.is_only_logged or b.is_only_logged:
        logged, other = (a, b) if a.is_only_logged else (b, a)
        return other.start - SAME_MOMENT_MICROSECONDS <= logged.start <= other.end + SAME_MOMENT_MICROSECONDS
    if abs(a.start - b.start) > SAME_MOMENT_MICROSECONDS:
        return False
    if (a.output or b.output or 0) >= DISTINCTIVE_OUTPUT or a.upstream_ids & b.upstream_ids:
        return True
    return _ran_together(a, b) and not conflict(a.users, b.users) and not conflict(a.sessions, b.sessions)


def conflict(ours: set[str], theirs: set[str]) -> bool:
    """Whether both are known, and have nothing in common."""
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _ran_together(a: Likeness, b: Likeness) -> bool:
    """One tool wraps the other, so one's time lies within the other's."""
    if a.start == a.end or b.start == b.end:
        return abs(a.start - b.start) <= _SAME_INSTANT_MICROSECONDS
    inner, outer = sorted((a, b), key=lambda likeness: likeness.end - likeness.start)
    return inner.start >= outer.start - _ROUNDING_MICROSECONDS and inner.end <= outer.end + _ROUNDING_MICROSECONDS


def _has_unique_id(report: Report) -> bool:
    return len(report.response_id) >= UNIQUE_ID_LENGTH and not report.holds(Role.REUSED_ID)


@lru_cache(4096)
def plain_name(model: str) -> str:
    """The same for the name that was asked for and the dated one that answered."""
    *_, plainest = names.spellings(model)
    return names.core(plainest)
