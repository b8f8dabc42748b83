"""Posts a log in parts. The server keeps nothing between them, so any part can be sent again."""

import time

from ..capture.scrub import Json
from ..delivery.api import EventsApi, NotDelivered, backoff, encode

PART_SIZE = 2000
ATTEMPTS = 6


class PartRefused(Exception):
    """The server will never take this part, but may take other logs."""


class LogsApi(EventsApi):
    def __init__(self, url: str | None, key: str | None) -> None:
        super().__init__(url, key, timeout=120)
        self.url = self.url.removesuffix("events") + "agent-logs"

    def send(self, part: Json) -> Json:
        """Returns the server's answer, or raises NotDelivered or PartRefused."""
        body = encode(part)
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
        if status == 413 or (status == 400 and "detail" in answer):
            raise PartRefused(reason)
        retry_after = min(int(wait), 60) if wait.isdecimal() else 0
        raise NotDelivered(reason, retry_after, refused=status < 500 and status not in (408, 429))
