"""Posts a log in parts. The server keeps nothing between them, so any part can be sent again."""

import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from ..capture.scrub import Json
from ..delivery.api import EventsApi, NotDelivered, backoff, encode
from .files import usage_lines

PART_SIZE = 2000
ATTEMPTS = 6


class LogsApi(EventsApi):
    def __init__(self, url: str | None, key: str | None) -> None:
        super().__init__(url, key, timeout=120)
        self.url = self.url.removesuffix("events") + "agent-logs"

    def push(self, path: Path, user: str, complain: Callable[[str], None]) -> int:
        """Returns how many reports of calls the server found, or raises NotDelivered."""
        lines, state, accepted = usage_lines(path, complain), None, 0
        while part := list(islice(lines, PART_SIZE)):
            body = {"name": path.name.partition(".")[0], "user": user, "state": state}
            answer = self._send(encode(body | {"lines": [line for _, line in part]}))
            state, accepted = answer["state"], accepted + answer["accepted"]
            for rejection in answer["rejected"]:
                complain(f"{path}:{part[rejection['index']][0]}: {rejection['error']}")
        return accepted

    def _send(self, body: bytes) -> Json:
        for attempt in range(1, ATTEMPTS):
            try:
                return self._send_once(body)
            except NotDelivered as failure:
                if failure.refused:
                    raise
                time.sleep(max(backoff(attempt), failure.retry_after))
        return self._send_once(body)

    def _send_once(self, body: bytes) -> Json:
        status, headers, answer = self._exchange(body)
        if status == 202 and "state" in answer:
            return answer
        wait = headers.get("Retry-After", "")
        reason = f"HTTP {status}: {answer.get('detail', 'check the URL')}"
        retry_after = min(int(wait), 60) if wait.isdecimal() else 0
        raise NotDelivered(reason, retry_after, refused=status < 500 and status != 429)
