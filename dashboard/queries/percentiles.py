"""Exact percentiles of latency, for more requests than `quantile` can hold in memory."""

from collections.abc import Sequence

from django.conf import settings

from dashboard.queries.figures import FIGURES, figure_column, named

LATENCIES_PER_MB = 64_000  # that `quantile` can hold, of a query's memory
_BAND = "(floor(sqrt(latency_ms)) * floor(sqrt(latency_ms)))::BIGINT"  # the nearest square that is no larger


def among(figures: Sequence[str]) -> list[str]:
    return [name for name in figures if FIGURES[name].percentile]


def fit_in_memory(latencies: int) -> bool:
    return latencies <= LATENCIES_PER_MB * settings.QUERY_MEMORY_MB


def by_sorting(figures: Sequence[str], cell: str, rows: str) -> str:
    """These figures for each value of the columns `cell`. A sort can spill to disk, and takes rows of sums too."""
    timed = "sum(CASE WHEN latency_ms IS NOT NULL THEN requests END)"
    counted = f"""SELECT *, {timed} OVER (PARTITION BY {cell} ORDER BY latency_ms) AS no_slower,
        {timed} OVER (PARTITION BY {cell}) AS timed FROM ({rows})"""
    columns = [cell]
    for name in figures:
        if percentile := FIGURES[name].percentile:
            columns.append(f"min(latency_ms) FILTER (no_slower * 100 >= timed * {percentile}) AS {figure_column(name)}")
        else:
            columns.append(named(name))
    return f"SELECT {', '.join(columns)} FROM ({counted}) GROUP BY {cell}"


def rounded(figures: Sequence[str], rows: str) -> str:
    """`rows` with most latencies rounded down to a band, so that they sum to few rows with the same percentiles.

    A first pass counts the requests in each band, and so finds the band that holds each percentile, for every `rank`
    and `time`, and for all of either. Only the latencies in those bands need to stay as they are.
    """
    cells = """SELECT rank, time, latency_ms, sum(requests) AS requests FROM counted
        GROUP BY CUBE (rank, time), latency_ms"""
    bands = f"unnest([{', '.join(map(figure_column, figures))}])"
    return f"""WITH counted AS MATERIALIZED (
            SELECT rank, time, {_BAND} AS latency_ms, count(*) AS requests FROM ({rows})
            WHERE latency_ms IS NOT NULL GROUP BY ALL),
        found AS MATERIALIZED (SELECT rank, time, {bands} AS band FROM ({by_sorting(figures, "rank, time", cells)})),
        kept AS MATERIALIZED (
            SELECT rank, time, latency_ms AS band FROM counted
            WHERE (rank, time, latency_ms) IN (SELECT * FROM found WHERE rank IS NOT NULL AND time IS NOT NULL)
                OR (rank, latency_ms) IN (SELECT rank, band FROM found WHERE rank IS NOT NULL AND time IS NULL)
                OR (time, latency_ms) IN (SELECT time, band FROM found WHERE rank IS NULL AND time IS NOT NULL)
                OR latency_ms IN (SELECT band FROM found WHERE rank IS NULL AND time IS NULL))
        SELECT banded.* REPLACE (CASE WHEN kept.band IS NULL THEN banded.band ELSE latency_ms END AS latency_ms)
        FROM (SELECT *, {_BAND} AS band FROM ({rows})) banded
        LEFT JOIN kept ON banded.rank = kept.rank AND banded.time = kept.time AND banded.band = kept.band"""
