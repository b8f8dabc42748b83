"""A month that 0.1.0 pruned still has a statement, by every user and tag."""

import gzip
from decimal import Decimal

from tests.server import Server
from tests.stored.test_busy_release import BUSY


def test_a_pruned_month_is_invoiced_and_closed(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/tokenbook.sqlite3").write_bytes(gzip.decompress((BUSY / "0.1.0.sqlite3.gz").read_bytes()))
    with Server(tmp_path) as server:
        key = server.manage("create_key", "shop", "--scope", "read")
        server.manage("record_invoice", "2026-07", "100", "--provider", "anthropic", "--project", "shop")
        server.manage("close_month", "2026-07")
        for group_by in ("provider", "model", "day", "user", "tag:service"):
            groups = server.get(key, "months/2026-07", group_by=group_by)["groups"]
            lines = server.get(key, "statements/2026-07", group_by=group_by)["lines"]
            assert {line["key"]: line["requests"] for line in lines} == {row["key"]: row["requests"] for row in groups}
            assert sum(Decimal(line["amount"]) for line in lines) == Decimal("100.01")
