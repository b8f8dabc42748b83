"""Exact percentiles of latency, for more requests than `quantile` can hold in memory."""

from collections.abc import Sequence

from django.conf import settings

from dashboard.queries.figures import FIGURES, figure_column, named
from dashboard.queries.source import Source
from ingest.columns.stores import store

LATENCIES_PER_MB = 64_000  # that `quantile` can hold, of a query's memory
_BAND = "sqrt(latency_ms)::INTEGER"  # so band 30 holds the latencies around 900 ms


def among(figures: Sequence[str]) -> list[str]:
    return [name for name in figures if FIGURES[name].percentile]


def fit_in_memory(latencies: int) -> bool:
    return store().has_small_quantiles or latencies <= LATENCIES_PER_MB * settings.QUERY_MEMORY_MB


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


def summed_by_band(source: Source, rows: str) -> str:
    """Far fewer rows than `rows`, with the same percentiles for every `rank` and `time`, and for all of either.

    A first pass sums the requests in each band of latency, which shows the band that holds each percentile. A second
    pass takes the exact latencies in those bands alone.
    """
    figures, columns = among(source.figures), ", ".join(["rank", "time", *source.kept_apart, *source.summed_names])
    banded = f"SELECT * REPLACE ({_BAND} AS latency_ms) FROM ({rows})"
    cells = "SELECT rank, time, latency_ms, sum(requests) AS requests FROM bands GROUP BY CUBE (rank, time), latency_ms"
    found = f"""SELECT rank, time, unnest([{", ".join(map(figure_column, figures))}]) AS band
        FROM ({by_sorting(figures, "rank, time", f"SELECT * FROM ({cells}) WHERE latency_ms IS NOT NULL")})"""
    is_wanted = """(rank, time, latency_ms) IN (SELECT * FROM found WHERE rank IS NOT NULL AND time IS NOT NULL)
        OR (rank, latency_ms) IN (SELECT rank, band FROM found WHERE rank IS NOT NULL AND time IS NULL)
        OR (time, latency_ms) IN (SELECT time, band FROM found WHERE rank IS NULL AND time IS NOT NULL)
        OR latency_ms IN (SELECT band FROM found WHERE rank IS NULL AND time IS NULL)"""
    exact = f"""SELECT * FROM ({rows})
        WHERE (rank, time, {_BAND}) IN (SELECT rank, time, latency_ms FROM marked WHERE wanted)"""
    rough = "SELECT * REPLACE (latency_ms::BIGINT * latency_ms AS latency_ms) FROM marked WHERE NOT wanted"
    return f"""WITH bands AS MATERIALIZED ({source.summed(["rank", "time"], banded)}),
        found AS MATERIALIZED ({found}),
        marked AS MATERIALIZED (SELECT *, latency_ms IS NOT NULL AND ({is_wanted}) AS wanted FROM bands)
        SELECT {columns} FROM ({rough}) UNION ALL {source.summed(["rank", "time"], exact)}"""
