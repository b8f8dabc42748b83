"""Times `import_usage` on generated Claude Code and Codex logs, and checks its totals. Prints one JSON line.

python -m bench.transcripts --megabytes 1000
"""

import argparse
import json
import os
import random
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Line = dict[str, Any]
MANAGE = Path(__file__).parent.parent / "manage.py"
BUCKETS = ("uncached_input", "cache_read", "cache_write", "output")
_CODE = 'def answer(question):\n\treturn "swordfish" + résumé[0]  # a line of someone\'s code\n' * 2000


class Logs:
    """Writes logs under `home` as the agents lay them out. `truth` sums each real call once."""

    def __init__(self, home: Path, seed: int = 1, turns: int = 80) -> None:
        self.home, self.random, self.turns = home, random.Random(seed), turns
        self.clock = datetime(2026, 8, 1, tzinfo=UTC).timestamp()
        self.truth: dict[str, Counter[str]] = {"claude": Counter(), "codex": Counter()}
        self.size = 0

    def claude_session(self) -> None:
        """With a subagent that replays a message, and sometimes a resumed copy in a new file."""
        session, agent = self._uuid(), self._hex(8)
        folder = self.home / ".claude/projects/-home-ada-shop"
        main = self._claude_thread({"sessionId": session, "isSidechain": False}, "claude-sonnet-4-6")
        side = {"sessionId": session, "isSidechain": True, "agentId": agent}
        replay = next(line for line in main if line["type"] == "assistant") | side | {"requestId": f"req_{self._hex()}"}
        self._write(folder / f"{session}.jsonl", main)
        lines = [replay, *self._claude_thread(side, "claude-haiku-4-5-20251001")]
        self._write(folder / session / f"subagents/agent-{agent}.jsonl", lines)
        if self.random.random() < 0.3:
            resumed = {"sessionId": self._uuid(), "isSidechain": False}
            lines = [line | resumed for line in main] + self._claude_thread(resumed, "claude-sonnet-4-6")
            self._write(folder / f"{resumed['sessionId']}.jsonl", lines)

    def _claude_thread(self, base: Line, model: str) -> list[Line]:
        pick, cached, lines = self.random, 0, []

        def add(kind: str, **fields: Any) -> None:
            common = {"cwd": "/home/ada/shop", "version": "2.1.358", "uuid": self._uuid(), "timestamp": self._tick()}
            lines.append(base | common | {"type": kind} | fields)

        for _ in range(pick.randint(2, self.turns)):
            add("user", message={"role": "user", "content": [{"type": "tool_result", "content": self._text(5000)}]})
            if cached and pick.random() < 0.03:
                add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": cached})
                cached = 0
            plain, write, output = pick.randrange(2, 40), pick.randrange(200, 4000), pick.randrange(20, 1500)
            usage = {"input_tokens": plain, "cache_creation_input_tokens": write, "cache_read_input_tokens": cached}
            split = {"cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": write}}
            message, request = {"id": f"msg_{self._hex()}", "role": "assistant", "model": model}, f"req_{self._hex()}"
            for so_far in [pick.choice((1, output))] * pick.randrange(3) + [output]:
                block = {"content": [{"type": "text", "text": self._text(600)}]}
                counts = usage | split | {"output_tokens": so_far, "service_tier": "standard"}
                add("assistant", requestId=request, message=message | block | {"usage": counts})
            self._count("claude", plain, cached, write, output)
            cached += write
            if pick.random() < 0.02:
                nothing = dict.fromkeys((*usage, "output_tokens"), 0)
                add("assistant", message={"id": self._uuid(), "model": "<synthetic>", "usage": nothing})
        return lines

    def codex_session(self) -> None:
        """With a fork that begins by copying its history. Newer versions also write a record of each call."""
        records, total = self.random.random() < 0.5, Counter[str]()
        meta = self._codex_meta()
        history = [meta, *self._codex_turns(meta, total, records)]
        fork = self._codex_meta(forked_from_id=meta["payload"]["id"])
        copied = [line | {"timestamp": fork["timestamp"]} for line in history]
        for lines in (history, [fork, *copied, *self._codex_turns(fork, total, records)]):
            self._write(self.home / f".codex/sessions/2026/08/01/rollout-{lines[0]['payload']['id']}.jsonl", lines)

    def _codex_meta(self, **fields: str) -> Line:
        stamp = self._tick()
        payload = {"id": self._uuid(), "timestamp": stamp, "model_provider": "openai", "cwd": "/home/ada/shop"}
        return {"timestamp": stamp, "type": "session_meta", "payload": payload | fields}

    def _codex_turns(self, meta: Line, total: Counter[str], records: bool) -> list[Line]:
        pick, cached, lines = self.random, 0, []

        def add(kind: str, **payload: Any) -> None:
            lines.append({"timestamp": self._tick(), "type": kind, "payload": payload})

        self._tick()
        add("turn_context", turn_id=self._uuid(), model="gpt-5.4")
        for _ in range(pick.randint(2, self.turns)):
            add("response_item", type="function_call_output", output=self._text(5000))
            plain, output = pick.randrange(200, 4000), pick.randrange(20, 1500)
            usage = {"input_tokens": plain + cached, "cached_input_tokens": cached, "output_tokens": output}
            usage |= {"reasoning_output_tokens": output // 2, "total_tokens": plain + cached + output}
            total.update(usage)
            if records:
                add(
                    "token_usage_record",
                    thread_id=meta["payload"]["id"],
                    response_id=f"resp_{self._hex()}",
                    usage=usage,
                )
            for _ in range(pick.randint(1, 2)):
                add("event_msg", type="token_count", info={"total_token_usage": dict(total), "last_token_usage": usage})
            self._count("codex", plain, cached, 0, output)
            cached += plain
        return lines

    def _count(self, agent: str, *tokens: int) -> None:
        self.truth[agent].update(dict(zip(BUCKETS, tokens, strict=True)), requests=1)

    def _tick(self) -> str:
        self.clock += self.random.uniform(1.5, 8)
        return datetime.fromtimestamp(self.clock, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _hex(self, size: int = 12) -> str:
        return self.random.randbytes(size).hex()

    def _uuid(self) -> str:
        return str(uuid.UUID(f"{int(self.clock * 1000):012x}7{self._hex(10)[1:]}"))

    def _text(self, mean: int) -> str:
        return _CODE[: int(self.random.expovariate(1 / mean))]

    def _write(self, path: Path, lines: list[Line]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        text = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
        self.size += path.write_bytes(text.encode())


def measure(folder: Path, megabytes: float) -> dict[str, Any]:
    logs = Logs(folder / "home")
    while logs.size < megabytes * 1e6:
        logs.claude_session() if logs.random.random() < 0.75 else logs.codex_session()
    env = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}

    def timed(*arguments: str | Path) -> float:
        began, command = time.perf_counter(), [sys.executable, MANAGE, *arguments]
        subprocess.run(command, env=env | {"TOKENBOOK_DATA_DIR": str(folder / "data")}, check=True, stdout=sys.stderr)
        return round(time.perf_counter() - began, 1)

    timed("migrate", "-v0")
    first, again = (timed("import_usage", logs.home, "--project", "bench") for _ in range(2))
    with closing(sqlite3.connect(folder / "data/tokenbook.sqlite3")) as database:
        sums = ", ".join(f"sum({bucket})" for bucket in BUCKETS)
        stored = database.execute(f"SELECT count(*), {sums} FROM ingest_request").fetchone()
    truth, used = sum(logs.truth.values(), Counter[str]()), resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "megabytes": round(logs.size / 1e6),
        "requests": stored[0],
        "import_s": first,
        "repeat_s": again,
        "cpu_s_in_all": round(used.ru_utime + used.ru_stime, 1),
        "peak_rss_mb": round(used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)),
        "totals_exact": stored == tuple(truth[name] for name in ("requests", *BUCKETS)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(scratch), parser.parse_args().megabytes)))
