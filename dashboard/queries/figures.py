"""What can be asked of a group of requests: each measure's sum, and the figures that are worked out from requests."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ingest.models.measures import MEASURES

# Like measures, these are summed, but no rollup has them. So they leave out pruned requests.
ADDENDS = {
    "kept_requests": "requests",
    "failed_requests": "(status = 'error')::INTEGER",
    "sessionless_requests": "(verdict IS NULL)::INTEGER",
    # A request with no price and no charge is no free request, so it is left out of an average.
    "costed_requests": "(coalesce(cost, billed) IS NOT NULL)::INTEGER",
    "kept_spend": "spend",
    "session_spend": "CASE WHEN session_pk > 0 AND coalesce(cost, billed) IS NOT NULL THEN spend END",
}
_ONE_PER_REQUEST = {"timestamp", "latency_ms"}


class Figure(NamedTuple):
    sql: str  # NULL where it is unknown
    is_count: bool = False
    percentile: int | None = None  # of latency

    @property
    def of_nothing(self) -> int | None:
        """For a group with no requests."""
        return 0 if self.is_count else None

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.sql))

    @property
    def in_rollups(self) -> bool:
        return self.from_sums and self.words.isdisjoint({*ADDENDS, "session_pk"})

    @property
    def from_sums(self) -> bool:
        """Rows of sums serve it as well as the requests would, if they keep sessions apart."""
        return self.words.isdisjoint(_ONE_PER_REQUEST)


def added(columns: Sequence[str]) -> str:
    """In one row. Unknown adds nothing."""
    return " + ".join(f"coalesce({name}, 0)" for name in columns)


def _sum(*columns: str) -> str:
    return f"coalesce(sum({added(columns) if len(columns) > 1 else columns[0]}), 0)"


def _count(sql: str) -> Figure:
    return Figure(sql, is_count=True)


def _latency(percentile: int) -> Figure:
    """The least latency that this share of the timed requests do not exceed."""
    return Figure(f"quantile_disc(latency_ms::INTEGER, {percentile / 100})", percentile=percentile)


_INPUT = ("uncached_input", "cache_read", "cache_write")
_SESSIONS = "count(DISTINCT nullif(session_pk, 0))"

# The figures that only add up measures.
SUMS: dict[str, tuple[str, ...]] = {
    **{name: (name,) for name in MEASURES},
    "input": _INPUT,
    "tokens": (*_INPUT, "output"),
}
FIGURES = {
    **{name: _count(_sum(*columns)) for name, columns in SUMS.items()},
    "kept_requests": _count(_sum("kept_requests")),  # not pruned
    # To sort by, where a subscription leaves many groups with no spend.
    "spend_then_cost": Figure(f"CASE WHEN sum(requests) > 0 THEN row({_sum('spend')}, {_sum('cost')}) END"),
    # As `Totals.hit_rate`.
    "hit_rate": Figure(
        "CASE WHEN sum(warm_turns) > 0 THEN sum(cache_read) / nullif(sum(reported_input) - sum(exempt_input), 0) END"
    ),
    "spend_per_request": Figure("sum(kept_spend) // nullif(sum(costed_requests), 0)"),
    "sessions": _count(_SESSIONS),
    "spend_per_session": Figure(f"sum(session_spend) // nullif({_SESSIONS}, 0)"),
    # A request in a session has a verdict. One that was pruned may have had.
    "judged_requests": _count(f"{_sum('requests')} - {_sum('sessionless_requests')}"),
    "errors": _count(_sum("failed_requests")),
    "error_rate": Figure("sum(failed_requests) / nullif(sum(kept_requests), 0)"),
    "latency_p50": _latency(50),
    "latency_p95": _latency(95),
    "latency_p99": _latency(99),
    "first_seen": Figure("min(timestamp)"),
    "last_seen": Figure("max(timestamp)"),
}
TOTALS = tuple(MEASURES)  # the figures that make a `Totals`


def figure_column(figure: str) -> str:
    return f"figure_{figure}"


def named(figure: str) -> str:
    """For a SELECT list."""
    return f"{FIGURES[figure].sql} AS {figure_column(figure)}"
