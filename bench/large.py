"""A large store: ingest into it, its pages, the passes over all of it, and what it takes to run."""

import json
import math
import re
import shutil
import subprocess
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

from bench import pages
from bench.ingest import CONNECTIONS, EVENTS, load_prices, rate
from bench.load import BATCH, batches, bearer, post_all, show
from bench.traffic import MODELS, Shape, Traffic
from tests import services
from tests.server import Server

MOST_SENT = 1_000_000  # a larger store repeats these requests
_SETTLING_SECONDS = 600
_TIME_ALERTS = """
import timeit
from dashboard.alerts.episodes import evaluate
print(min(timeit.repeat(evaluate, number=1, repeat=2)))
"""
_MORE_KEYS = """
from ingest.models import Key, Project
for n in range({count}):
    print(Key.issue(Project.objects.create(name=f"bench-{{n}}"), "ingest"))
"""


@contextmanager
def server_in(folder: Path, *, postgresql: bool) -> Iterator[Server]:
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        env = {}
        if postgresql:
            postgres, broker = stack.enter_context(services.Postgres()), stack.enter_context(services.Redis())
            env = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": broker.url()}
        yield stack.enter_context(Server(folder, **env))


def run(server: Server, rows: int, shape: Shape, parts: Collection[str], repeats: int, *, verbose: bool) -> None:
    fill(server, rows, shape)
    if "explore" in parts:
        _explore(server, repeats, verbose=verbose)
    if "pages" in parts or "large" in parts:
        pages.time_pages(server, f"{rows:,} requests", repeats, verbose=verbose)
        pages.time_charts(server)
        _alerts(server)
    if "large" in parts:
        key = server.manage("create_key", "bench")
        traffic = Traffic(_stored(server), min(rows, MOST_SENT), shape)  # a seed that no earlier run has used
        found = rate(server, "/api/v1/events", bearer(key), list(batches(traffic, EVENTS)), CONNECTIONS)
        show(f"Events API, {rows:,} stored", f"{found:,.0f}/s")
        pages.time_pages_during_ingest(server, key, list(batches(traffic, 6 * EVENTS)), verbose=verbose)
        _passes(server, traffic)


def _passes(server: Server, traffic: Traffic) -> None:
    server.settle(_SETTLING_SECONDS)
    stored = _stored(server)
    _restart(server)
    _export(server, stored)
    _command(server, "verify", stored, "verify")
    _command(server, "reprice, nothing changed", stored, "reprice")
    for what, models, price in (("one model in eight", MODELS[:1], 4e-6), ("every model", MODELS, 5e-6)):
        load_prices(server, [model for _, model in models], price)
        _command(server, f"reprice, {what} changed", stored, "reprice")
    with (events := server.folder / "events.jsonl").open("w") as file:
        file.writelines(json.dumps(event) + "\n" for event in traffic.batch(2 * EVENTS))
    _command(server, "import_usage, events", 2 * EVENTS, "import_usage", events, "--project", "imported")
    server.settle(_SETTLING_SECONDS)
    server.manage("verify")


def _stored(server: Server) -> int:
    return int(server.manage("shell", "-v0", "-c", "from ingest.models import Request; print(Request.objects.count())"))


def _alerts(server: Server) -> None:
    show("A pass of the alerts over every project", f"{float(server.manage('shell', '-v0', '-c', _TIME_ALERTS)):.2f} s")


def fill(server: Server, rows: int, shape: Shape) -> None:
    """Unless an earlier run has."""
    if _stored(server):
        return
    key, sent = server.manage("create_key", "bench"), min(rows, MOST_SENT)
    post_all(server.port, "/api/v1/events", bearer(key), [pages.rarities(Traffic(4, sent).clock)], 1)
    _send(server, key, sent, shape)
    if rows > sent:
        in_shell(server, f"from bench.multiply import multiply; multiply({rows // sent})")
        server.start()


def _send(server: Server, key: str, events: int, shape: Shape) -> None:
    if tuned := [model for _, model in shape.models[len(MODELS) :]]:
        load_prices(server, tuned, 3e-6)
    keys = [key, *server.manage("shell", "-v0", "-c", _MORE_KEYS.format(count=shape.projects - 1)).split()]
    each = events // len(keys)
    senders = {key: batches(Traffic(4 + number, each, shape), each) for number, key in enumerate(keys)}
    rounds = 10 if len(keys) > 1 else 1  # so that the projects' requests lie among each other's
    for _ in range(rounds):
        for sender, bodies in senders.items():
            part = islice(bodies, math.ceil(each / BATCH / rounds))
            post_all(server.port, "/api/v1/events", bearer(sender), part, CONNECTIONS)
        server.settle(_SETTLING_SECONDS)


def _explore(server: Server, repeats: int, *, verbose: bool) -> None:
    copy = server.data / "columns"
    server.kill()
    shutil.rmtree(copy, ignore_errors=True)
    seconds = in_shell(server, "from ingest.columns.upkeep import tidy; tidy()")
    megabytes = sum(path.stat().st_size for path in copy.glob("*.parquet")) / 10**6
    show("The column copy, written from nothing", f"{seconds:.0f} s, {megabytes:,.0f} MB")
    _restart(server)
    peak = 0.0
    with ThreadPoolExecutor(1) as pool:
        timing = pool.submit(pages.time_questions, server, repeats, verbose=verbose)
        while not wait([timing], timeout=0.5).done:
            peak = max(peak, memory(server.processes[0]))
        timing.result()
    show("Memory at work, all processes", f"{peak:.0f} MB at most, read twice a second")
    time.sleep(20)
    show("Memory 20 s later", f"{memory(server.processes[0]):.0f} MB")


def in_shell(server: Server, code: str) -> float:
    """Stops the server, runs the code, and returns the seconds that it took."""
    server.kill()
    began = time.perf_counter()
    subprocess.run([*server.command, "shell", "-v0", "-c", code], env=server.env, check=True)
    return time.perf_counter() - began


def _restart(server: Server) -> None:
    server.kill()
    began = time.perf_counter()
    server.start()
    show("Start to first answer", f"{time.perf_counter() - began:.2f} s")
    time.sleep(3)
    show("Idle memory, all processes", f"{memory(server.processes[0]):.0f} MB (shared pages counted once)")


def memory(process: subprocess.Popen[bytes]) -> float:
    """In MB, with its children. Shared pages count once."""
    pid = process.pid
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    maps = (Path(f"/proc/{member}/smaps_rollup").read_text() for member in family)
    return sum(int(size) for text in maps for size in re.findall(r"^Pss:\s+(\d+)", text, re.M)) / 1000


def _export(server: Server, stored: int) -> None:
    headers = bearer(server.manage("create_key", "bench", "--scope", "read"))
    for form in ("csv", "jsonl"):
        began = time.perf_counter()
        with server.http.stream("GET", f"/api/v1/export/requests.{form}", headers=headers) as reply:
            lines = sum(chunk.count(b"\n") for chunk in reply.raise_for_status().iter_bytes())
        if lines < stored:
            raise RuntimeError(f"the export has {lines} of {stored} rows")
        speed = stored / (time.perf_counter() - began)
        show(f"Export as {form}", f"{speed:,.0f} rows/s, server at {memory(server.processes[0]):.0f} MB")


def _command(server: Server, what: str, rows: int, *arguments: object) -> None:
    began, process = time.perf_counter(), server.spawn(*arguments)
    peak = 0.0
    while process.poll() is None:
        with suppress(OSError):  # one of its processes has just ended
            peak = max(peak, memory(process))
        time.sleep(0.2)
    if process.returncode:
        raise RuntimeError(server.log.read_text()[-2000:])
    show(what, f"{rows / (time.perf_counter() - began):,.0f} rows/s, peak {peak:.0f} MB")
