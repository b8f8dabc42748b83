"""`python -m tests.stored.make` adds this version's database, and the figures that later versions must read from it."""

import gzip
import json
import tempfile
import tomllib
from datetime import date
from pathlib import Path

from tests import relays
from tests.events import MODEL, MONTH, RATES, event
from tests.server import Server

HERE = Path(__file__).parent
EVENTS = [
    event("cold", write=9000, session_id="chat", user="ada", tags={"team": "search"}, fingerprint={"system": "a"}),
    event("hit", write=500, read=9000, at=30, session_id="chat", user="ada", upstream_request_id="req_1"),
    event("expired", write=9600, at=900, session_id="chat", latency_ms=1200),
    event("merged", output=1, at=40, status="incomplete", user="张伟"),
    event("merged", at=40),
    event("listed", 10, 2000, 5000, at=86_400, model="claude-sonnet-4-6", billed_cost="0.02253"),
    event("on a bill", read=50_000, at=50, provider="relay"),
    event("unpriced", at=60, model="unlisted"),
    {"request_id": "failed", "timestamp": "2026-08-15T13:00:00Z", "model": MODEL, "status": "error"},
    event("pruned", 500_000, at=-60 * 86_400, user="ada", tags={"team": "search"}),
    event("erased", 250_000, at=70, user="grace"),
    *map(relays.event, range(2)),
]
LATE = event("late", 1_000_000, at=80, provider="openai", tags={"team": "ads"})  # once its month is closed
ROUTES = [
    *(f"months/{MONTH}?group_by={name}" for name in ("model", "day", "user", "tag:team")),
    *(f"requests?{query}" for query in ("", "user=ada", "tag=team:search", "flag=billed_differs", "q=req_1")),
    *("sessions/chat", "bills", f"billing/{MONTH}"),
    "months/2026-06?group_by=user",
    f"relays/{relays.MONTH}",
    f"requests?month={relays.MONTH}",
    *(f"statements/{month}?group_by={name}" for month in (MONTH, "2026-09") for name in ("model", "user", "tag:team")),
]


def figures(server, routes):
    headers = {"Authorization": f"Bearer {server.manage('create_key', 'shop', '--scope', 'read')}"}
    return {route: server.http.get(f"/api/v1/{route}", headers=headers).raise_for_status().json() for route in routes}


def _use(server):
    """Leaves something in each kind of table that holds money."""
    (prices := server.folder / "prices.json").write_text(json.dumps({MODEL: RATES}))
    (bill := server.folder / "bill.csv").write_text("request_id,cost\non a bill,0.1012\nnever seen,0.2\n")
    (log := server.folder / "log.json").write_text(json.dumps(relays.page(*map(relays.row, range(3)))))
    server.manage("load_prices", prices)
    server.manage("set_unit_cost", "relay.example.com", "3.5", "CNY", "--per-usd", "7")
    key = server.manage("create_key", "shop")
    server.post(key, EVENTS).raise_for_status()
    server.manage("import_bill", bill, "--project", "shop", "--provider", "relay")
    server.manage("import_usage", log, "--project", "shop", "--provider", "relay.example.com")
    server.manage("erase_end_user", "grace", "--yes")
    server.manage("prune", "--older-than", (date.today() - date(2026, 7, 15)).days)
    server.manage("record_invoice", MONTH, "0.75", "--provider", "anthropic")
    server.manage("close_month", MONTH)
    server.post(key, [LATE]).raise_for_status()


def main():
    version = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["version"]
    with tempfile.TemporaryDirectory() as scratch, Server(scratch) as server:
        _use(server)
        expected = {"events": [*EVENTS, LATE], "figures": figures(server, ROUTES)}
        server.manage("backup", copy := server.folder / "copy.sqlite3")
        (HERE / f"{version}.sqlite3.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
        (HERE / f"{version}.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
