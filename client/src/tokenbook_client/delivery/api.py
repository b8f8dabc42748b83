"""One POST to the events API. It keeps no state, so anything that sends events can use it."""

import gzip
import json
import os
import random
import time
import urllib.request
from collections.abc import Mapping, Sequence
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

from ..non_finite import without_non_finite

BATCH_SIZE = 500
MAX_BACKOFF = 30.0
MAX_RETRY_AFTER = 600.0


class NotDelivered(Exception):
    """The batch should be sent again. `refused` means that the URL or the key is the likely cause."""

    def __init__(self, reason: str, retry_after: float = 0.0, refused: bool = False) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.refused = refused


def backoff(failures: int) -> float:
    """Seconds to wait after this many failures in a row."""
    return min(0.25 * 2.0 ** min(failures, 10), MAX_BACKOFF) * random.uniform(0.5, 1)


def encode(event: Mapping[str, Any]) -> bytes:
    """Strict JSON, without the fields that are None."""
    present = {key: value for key, value in event.items() if value is not None}
    try:
        return _strict_json(present)
    except ValueError:  # a NaN or an infinity, which is too rare to search every event for
        return _strict_json(without_non_finite(present))


def _strict_json(value: object) -> bytes:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=_text)
    return text.encode(errors="replace")


def _text(value: object) -> str:
    # As everywhere in Python, a datetime without a zone is local time.
    return value.astimezone().isoformat() if isinstance(value, datetime) else str(value)


class _NoErrorHandling(urllib.request.HTTPErrorProcessor):
    """Returns errors and redirects as they are. A followed redirect would lose the body and pass on the key."""

    def http_response(self, request: Any, response: Any) -> Any:
        return response

    https_response = http_response


class EventsApi:
    def __init__(self, url: str | None = None, key: str | None = None, timeout: float = 10.0) -> None:
        url = (url or os.environ.get("TOKENBOOK_URL", "")).strip()
        self.key = (key or os.environ.get("TOKENBOOK_KEY", "")).strip()
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise ValueError("Give the server's address, such as http://127.0.0.1:8000, as `url` or TOKENBOOK_URL.")
        if not (self.key and self.key.isascii() and self.key.isprintable()):
            raise ValueError("Give an ingest key as `key` or TOKENBOOK_KEY. `tokenbook create_key PROJECT` makes one.")
        self.url = url.rstrip("/").removesuffix("/api/v1/events") + "/api/v1/events"
        self.destination = (self.url, self.key)
        self._timeout = timeout
        self._opener = urllib.request.build_opener(_NoErrorHandling)

    def post(self, events: Sequence[bytes]) -> list[str]:
        """Sends encoded events and returns the cause of each that was rejected, or raises NotDelivered."""
        status, headers, answer = self._exchange(b"[" + b",".join(events) + b"]")
        if status in (202, 204) or (status == 200 and "accepted" in answer) or answer.get("rejected"):
            return [str(rejection.get("error")) for rejection in answer.get("rejected", ())]
        if status == 413 or (status == 400 and answer):
            if len(events) == 1:
                return [f"HTTP {status} {answer}"]
            half = len(events) // 2
            return self.post(events[:half]) + self.post(events[half:])
        refused = status < 500 and status not in (408, 429)
        reason = f"HTTP {status}"
        if status in (401, 403):
            reason += "; check the ingest key"
        elif refused:
            reason += "; check the URL"
        raise NotDelivered(reason, _seconds(headers.get("Retry-After", "")), refused)

    def _exchange(self, body: bytes) -> tuple[int, Any, dict[str, Any]]:
        headers = {
            "Authorization": f"Bearer {self.key}",
            "Content-Type": "application/json",
            "Content-Encoding": "gzip",
            "User-Agent": "tokenbook-client",
        }
        request = urllib.request.Request(self.url, gzip.compress(body, compresslevel=3), headers)
        try:
            with self._opener.open(request, timeout=self._timeout) as response:
                return response.status, response.headers, _object(response.read())
        except (OSError, HTTPException) as error:
            raise NotDelivered(str(getattr(error, "reason", error))) from error


def _object(body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body)
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}


def _seconds(retry_after: str) -> float:
    """How long a Retry-After header, in seconds or as a date, says to wait."""
    if date := parsedate_tz(retry_after):
        return min(mktime_tz(date) - time.time(), MAX_RETRY_AFTER)
    return min(float(retry_after), MAX_RETRY_AFTER) if retry_after.replace(".", "", 1).isdecimal() else 0.0
