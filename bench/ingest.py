"""Events a second until stored, priced and rolled up, through each way in."""

import json
import time
from pathlib import Path

from bench.load import BATCH, batches, bearer, percentile, post_all, show
from bench.spans import span_batches
from bench.traffic import Traffic
from tests import services
from tests.server import Server

EVENTS = 100_000
SINGLES = 10_000
CONNECTIONS = 4


def rate(server: Server, path: str, headers: dict[str, str], bodies: list[bytes], connections: int) -> float:
    began = time.perf_counter()
    post_all(server.port, path, headers, bodies, connections)
    server.settle()
    return len(bodies) * BATCH / (time.perf_counter() - began)


def run(folder: Path, peer: float | None) -> None:
    events, spans = list(batches(Traffic(1, 1_000_000), EVENTS)), span_batches(EVENTS, seed=1)

    def measure(what: str, bodies: list[bytes], connections: int, **env: str) -> None:
        path, kind = (
            ("/v1/traces", "application/x-protobuf") if bodies is spans else ("/api/v1/events", "application/json")
        )
        (place := folder / what).mkdir()
        with Server(place, **env) as server:
            found = rate(server, path, bearer(server.manage("create_key", "bench"), kind), bodies, connections)
            server.manage("verify")
        show(what, f"{found:,.0f}/s" + (f" ({found / peer:.0f}x MLflow)" if peer else ""))

    for connections in (1, CONNECTIONS):
        measure(f"Events API, SQLite, {connections} at a time", events, connections)
        measure(f"OTLP spans, SQLite, {connections} at a time", spans, connections)
    singles(folder / "singles", "SQLite")
    if services.missing():
        return show("PostgreSQL", f"skipped: {', '.join(services.missing())} not installed")
    with services.Postgres() as postgres, services.Redis() as broker:
        what = f"Events API, PostgreSQL, Redis and one worker, {CONNECTIONS} at a time"
        measure(what, events, CONNECTIONS, DATABASE_URL=postgres.new_database(), REDIS_URL=broker.url())
        return singles(folder / "queued", "PostgreSQL", DATABASE_URL=postgres.new_database(), REDIS_URL=broker.url(1))


def singles(folder: Path, database: str, **env: str) -> None:
    bodies = [json.dumps(event).encode() for event in Traffic(2, 1_000_000).batch(SINGLES)]
    folder.mkdir()
    with Server(folder, **env) as server:
        headers = bearer(server.manage("create_key", "bench"))
        began = time.perf_counter()
        times = post_all(server.port, "/api/v1/events", headers, bodies, 16)
        server.settle()
        seconds = time.perf_counter() - began
        server.manage("verify")
    show(f"Single events, {database}, 16 at a time", f"{SINGLES / seconds:,.0f}/s, p99 {percentile(times, 99):.0f} ms")
