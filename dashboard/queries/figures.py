"""What can be asked of a group of requests: each measure's sum, and the figures that are worked out from requests."""

import re
from typing import NamedTuple

from ingest.models.measures import MEASURES


class Figure(NamedTuple):
    sql: str  # NULL where it is unknown
    from_sums: bool = True  # it reads only sums of measures, so a row of sums serves as well as the requests
    is_count: bool = False
    percentile: int | None = None  # of latency

    @property
    def of_nothing(self) -> int | None:
        """For a group with no requests."""
        return 0 if self.is_count else None

    @property
    def measures(self) -> list[str]:
        return [word for word in re.findall(r"\w+", self.sql) if word in MEASURES]


def _sum(*measures: str) -> str:
    return "(" + " + ".join(f"coalesce(sum({name}), 0)" for name in measures) + ")"


def _latency(percentile: int) -> Figure:
    """The least latency that this share of the timed requests do not exceed."""
    return Figure(f"quantile_disc(latency_ms, {percentile / 100})", from_sums=False, percentile=percentile)


_INPUT = ("uncached_input", "cache_read", "cache_write")
_SESSIONS = "count(DISTINCT nullif(session_pk, 0))"
_ERRORS = "count(id) FILTER (status = 'error')"

FIGURES = {
    **{name: Figure(_sum(name), is_count=True) for name in MEASURES},
    "input": Figure(_sum(*_INPUT), is_count=True),
    "tokens": Figure(_sum(*_INPUT, "output"), is_count=True),
    # As `Totals.hit_rate`.
    "hit_rate": Figure(
        "CASE WHEN sum(warm_turns) > 0 THEN sum(cache_read) / nullif(sum(reported_input) - sum(exempt_input), 0) END"
    ),
    # A request with no price and no charge is no free request, so it is left out of an average.
    "spend_per_request": Figure(
        "sum(spend) FILTER (id > 0) // nullif(count(coalesce(cost, billed)) FILTER (id > 0), 0)", from_sums=False
    ),
    "sessions": Figure(_SESSIONS, from_sums=False, is_count=True),
    "spend_per_session": Figure(
        f"CASE WHEN count(coalesce(cost, billed)) FILTER (session_pk > 0) > 0"
        f" THEN sum(spend) FILTER (session_pk > 0) // {_SESSIONS} END",
        from_sums=False,
    ),
    # A request in a session has a verdict. One that was pruned may have had.
    "judged_requests": Figure(
        "coalesce(sum(requests) FILTER (id IS NULL OR verdict IS NOT NULL), 0)", from_sums=False, is_count=True
    ),
    "errors": Figure(_ERRORS, from_sums=False, is_count=True),
    "error_rate": Figure(f"{_ERRORS} / nullif(count(id), 0)", from_sums=False),
    "latency_p50": _latency(50),
    "latency_p95": _latency(95),
    "latency_p99": _latency(99),
    "first_seen": Figure("min(timestamp)", from_sums=False),
    "last_seen": Figure("max(timestamp)", from_sums=False),
}
TOTALS = tuple(MEASURES)  # the figures that make a `Totals`
