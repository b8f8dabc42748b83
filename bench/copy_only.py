"""Explore on more requests than a disk has room for. Only the column copy and the rollups hold them all."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from bench import large, pages
from bench.load import show
from tests.clickhouse.front import Front
from tests.server import Server

# For ClickHouse, since TOKENBOOK_QUERY_MEMORY_MB bounds only DuckDB.
MEMORY_LIMITS = {"max_memory_usage": 4 * 10**9, "max_bytes_before_external_group_by": 10**9}
QUESTIONS = [
    "group_by=model",
    "group_by=tag:feature",
    "group_by=user",
    "group_by=tag:tenant&group_by=tag:feature",
    "group_by=day&group_by=model&tag=feature:chat",
    "group_by=day&tag=tenant:tenant-7",
    "group_by=model&measure=latency_p95",
    "group_by=tag:trace",
    "group_by=user&days=1",
]


def run(store: Path, folder: Path, rows: int, *, clickhouse: bool) -> None:
    """On a copy of `store`, which holds a million requests."""
    shutil.copytree(store, folder, ignore=shutil.ignore_patterns("columns"))
    with ExitStack() as stack:
        front = stack.enter_context(Front(MEMORY_LIMITS)) if clickhouse else None
        server = Server(folder, **({"CLICKHOUSE_URL": front.url} if front else {}))
        large.in_shell(server, f"from bench.multiply import multiply_copy; multiply_copy({rows // large.MOST_SENT})")
        stack.enter_context(server)
        if front:
            front.run("SYSTEM STOP MERGES")  # which would take the cores that the questions are timed on
            size = int(front.run("SELECT sum(bytes_on_disk) FROM system.parts WHERE active"))
        else:
            size = sum(path.stat().st_size for path in (server.data / "columns").glob("*.parquet"))
        show(f"The copy of {rows:,} requests, on {'chDB' if front else 'DuckDB'}", f"{size / 10**9:.1f} GB")
        pages.time_once(server, [f"/explore?{query}" for query in QUESTIONS])
        show("Memory of the web server", f"{large.memory(server.processes[0]):.0f} MB")
