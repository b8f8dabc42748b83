"""Events a second until stored, priced and rolled up, through each way in."""

import json
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from bench.load import BATCH, batches, bearer, percentile, post_all, show
from bench.spans import span_batches
from bench.traffic import MODELS, Shape, Traffic
from tests import services
from tests.server import Server

EVENTS = 100_000
SINGLES = 10_000
PASSED = 300_000
CONNECTIONS = 4
_COPY_AND_COUNT = """
from django.db import connection
from ingest.columns.upkeep import tidy
from ingest.models import Request
tidy()
connection.cursor().execute("PRAGMA wal_checkpoint")
print(Request.objects.count())
"""


def rate(server: Server, path: str, headers: dict[str, str], bodies: list[bytes], connections: int) -> float:
    began = time.perf_counter()
    post_all(server.port, path, headers, bodies, connections)
    server.settle()
    return len(bodies) * BATCH / (time.perf_counter() - began)


def run(folder: Path, peer: float | None) -> None:
    events, spans = list(batches(Traffic(1, 1_000_000), EVENTS)), span_batches(EVENTS, seed=1)

    def measure(what: str, bodies: list[bytes], connections: int, **env: str) -> float:
        path, kind = (
            ("/v1/traces", "application/x-protobuf") if bodies is spans else ("/api/v1/events", "application/json")
        )
        (place := folder / what).mkdir()
        with Server(place, **env) as server:
            found = rate(server, path, bearer(server.manage("create_key", "bench"), kind), bodies, connections)
            server.manage("verify")
        show(what, f"{found:,.0f}/s" + (f" ({found / peer:.0f}x MLflow)" if peer else ""))
        return found

    for connections in (1, CONNECTIONS):
        batched = measure(f"Events API, SQLite, {connections} at a time", events, connections)
        measure(f"OTLP spans, SQLite, {connections} at a time", spans, connections)
    singles(folder / "singles", "SQLite", batched)
    passes(folder / "passes")
    if services.missing():
        return show("PostgreSQL", f"skipped: {', '.join(services.missing())} not installed")
    with services.Postgres() as postgres, services.Redis() as broker:
        what = f"Events API, PostgreSQL, Redis and one worker, {CONNECTIONS} at a time"
        batched = measure(what, events, CONNECTIONS, DATABASE_URL=postgres.new_database(), REDIS_URL=broker.url())
        env = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": broker.url(1)}
        return singles(folder / "queued", "PostgreSQL", batched, **env)


def singles(folder: Path, database: str, batched: float, **env: str) -> None:
    bodies = [json.dumps(event).encode() for event in Traffic(2, 1_000_000).batch(SINGLES)]
    folder.mkdir()
    with Server(folder, **env) as server:
        headers = bearer(server.manage("create_key", "bench"))
        began = time.perf_counter()
        times = post_all(server.port, "/api/v1/events", headers, bodies, 16)
        server.settle()
        found = SINGLES / (time.perf_counter() - began)
        server.manage("verify")
    figure = f"{found:,.0f}/s ({found / batched:.0%} of batches), p99 {percentile(times, 99):.0f} ms"
    show(f"Single events, {database}, 16 at a time", figure)


def passes(folder: Path) -> None:
    """The same events over HTTP, repriced and imported, and the disk that they take."""
    bodies = list(batches(Traffic(3, 1_000_000, Shape()), PASSED))
    folder.mkdir()
    with Server(folder) as server:
        over_http = rate(server, "/api/v1/events", bearer(server.manage("create_key", "bench")), bodies, CONNECTIONS)
        show("Events API, SQLite, with the large store's users and tags", f"{over_http:,.0f}/s")
    _show_disk(server)

    def measure(what: str, *command: object) -> None:
        began = time.perf_counter()
        server.manage(*command)
        found = PASSED / (time.perf_counter() - began)
        show(f"{what}, start-up included", f"{found:,.0f}/s ({found / over_http:.0%} of HTTP)")

    load_prices(server, [model for _, model in MODELS], 5e-6)
    measure("reprice, every request changed", "reprice")
    with (events := folder / "events.jsonl").open("w") as file:
        file.writelines(json.dumps(event) + "\n" for body in bodies for event in json.loads(body))
    measure("import_usage, events", "import_usage", events, "--project", "imported")
    server.manage("verify")


def _show_disk(server: Server) -> None:
    """Of a stopped server. The copy is written afresh, since ingest leaves files that are about to be removed."""
    shutil.rmtree(server.data / "columns")
    stored = int(server.manage("shell", "-v0", "-c", _COPY_AND_COUNT))
    database = (server.data / "tokenbook.sqlite3").stat().st_size / stored
    copy = sum(path.stat().st_size for path in (server.data / "columns").glob("*.parquet")) / stored
    show("Disk for a request", f"{database + copy:.0f} bytes, {copy:.0f} of them in the column copy")


def load_prices(server: Server, models: Iterable[str], price: float) -> None:
    rates = {"input_cost_per_token": price, "output_cost_per_token": price, "cache_read_input_token_cost": price / 10}
    (prices := server.folder / "prices.json").write_text(json.dumps(dict.fromkeys(models, rates)))
    server.manage("load_prices", prices)
