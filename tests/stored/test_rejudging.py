"""An upgrade judges stored requests again. `rejudged/` has a store that 0.1.0 made of `EVENTS`, which it misjudged."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from ingest.ledger import rejudging, store
from ingest.ledger.verify import repair, verify
from ingest.models import Rejudging, Request
from tests.cache_traffic import SONNET, chat, claude_chat, lane, lone, messages
from tests.server import Server
from tokenbook import startup

STORE = Path(__file__).parent / "rejudged/0.1.0.sqlite3.gz"
STEPS = [messages(3, 0, 20000) | {"type": "message"}, messages(3, 500, 20000) | {"type": "message"}]
LOOP = messages(6, 500, 40000) | {"output_tokens": 200, "iterations": STEPS}
EVENTS = [
    *lane("gpt-5.6-sol", [chat(size, 4608) for size in (20000, 30000, 40000)], name="stuck"),
    *lane("deepseek-v4-pro", [chat(100000, 0), chat(101000, 0)], gap=360, name="pause"),
    *lane(SONNET, [messages(3, 20000, 0), LOOP, messages(3, 9000, 20500)], name="loop"),
    *lane(SONNET, [*claude_chat(2), messages(21000, 0, 0), messages(21500, 0, 0)], name="unmarked"),
    *lone(SONNET, [messages(1000, 0, 100000)], name="overbilled", provider="a-relay", billed_cost="0.3045"),
]


def test_a_released_store_is_judged_again_and_keeps_its_tokens_and_money(tmp_path):
    def select(columns, where="1"):
        with closing(sqlite3.connect(tmp_path / "data/tokenbook.sqlite3")) as database:
            return database.execute(f"SELECT {columns} FROM ingest_request WHERE {where} ORDER BY call_id").fetchall()

    def figures():
        last_turns = "call_id IN ('loop-0002', 'pause-0001', 'stuck-0002', 'unmarked-0003')"
        return select("verdict, lost > 0", last_turns), select("saved", "session_pk = 0")

    (tmp_path / "data").mkdir()
    (tmp_path / "data/tokenbook.sqlite3").write_bytes(gzip.decompress(STORE.read_bytes()))
    fixed = "uncached_input, cache_read, cache_write, output, cost, spend"
    before = select(fixed)
    assert figures() == ([("missed", 1), ("expired", 1), ("hit", 0), ("not_cached", 0)], [(2_700_000_000,)])
    Server(tmp_path).manage("verify")
    assert figures() == ([("hit", 0), ("missed", 1), ("stuck", 1), ("not_cached", 1)], [(0,)])
    assert select(fixed) == before


def test_an_interrupted_upgrade_carries_on_at_the_next_start(send, project, monkeypatch):
    send(*EVENTS)
    right = store.entries(Request.objects.order_by("id"))
    for entry in right:
        old = replace(entry, steps="", shrinks=0, saved=entry.list_saving, verdict=entry.verdict and "hit", lost=0)
        store.update([(entry, old)])
    findings = verify(project.pk)
    findings.requests.clear()
    repair(project.pk, findings)  # so that the sums agree with the old verdicts
    Rejudging.objects.create(project_id=project.pk)

    post, pages = rejudging.post, []

    def crash_on_the_second_page(*arguments):
        pages.append(post(*arguments))
        if len(pages) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(rejudging, "PAGE", 3)
    monkeypatch.setattr(rejudging, "post", crash_on_the_second_page)
    with pytest.raises(KeyboardInterrupt):
        startup.migrate()
    assert Rejudging.objects.get().last_session == right[0].session_pk
    startup.migrate()
    assert store.entries(Request.objects.order_by("id")) == right
    assert not verify(project.pk).differences
    assert not Rejudging.objects.exists()
