"""`relay/` holds a store in which 0.1.0 imported `transcripts()`, and so lost calls that shared a message id.

It has a project for each of `KINDS`, and a second, whose name ends in `-pruned`, that it then pruned.
"""

import gzip
from pathlib import Path

from tests.ingest.sources.support import write
from tests.server import Server

STORE = Path(__file__).parent / "relay/0.1.0.sqlite3.gz"
KINDS = ("with-request-ids", "without")
START = 1786795200  # in August 2026


def transcripts(folder, kind):
    """Seven calls. Call `n` is made `n` minutes in and has `n` input tokens. Subagent `b` replays the first."""

    def call(number, agent=None, request_id=None):
        usage = {"input_tokens": number, "output_tokens": 50 + number}
        message = {"id": "msg_" + "0" * 24, "model": "claude-sonnet-4-6", "stop_reason": "end_turn", "usage": usage}
        line = {"type": "assistant", "sessionId": "chat", "agentId": agent, "timestamp": START + 60 * number}
        return line | {"message": message, "requestId": None if kind == "without" else request_id or f"req_{number}"}

    write(folder / "chat.jsonl", call(1), call(2), call(6), call(20))
    write(folder / "agent-a.jsonl", call(3, "a"), call(4, "a"))
    write(folder / "agent-b.jsonl", call(1, "b", "req_replay"), call(5, "b"))
    return folder


def test_importing_again_brings_back_the_lost_calls_and_counts_none_twice(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/tokenbook.sqlite3").write_bytes(gzip.decompress(STORE.read_bytes()))
    with Server(tmp_path) as server:
        for kind in KINDS:
            folder = transcripts(tmp_path / kind, kind)
            kept, pruned = (server.manage("create_key", name, "--scope", "read") for name in (kind, f"{kind}-pruned"))
            totals = server.get(pruned, "months/2026-08")["totals"]
            for name in (kind, f"{kind}-pruned"):
                server.manage("import_usage", folder, "--project", name)
            found = server.get(kept, "requests")["results"]
            calls = [(int(request["timestamp"][14:16]), request["tokens"]["input"]) for request in found]
            assert sorted(calls) == [(number, number) for number in (1, 2, 3, 4, 5, 6, 20)]
            assert server.get(pruned, "months/2026-08")["totals"] == totals
        server.manage("verify")
