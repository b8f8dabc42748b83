"""The connection to ClickHouse. Every failure leaves it as an error that is safe to show."""

import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, StreamFailureError
from urllib3.exceptions import HTTPError

from ingest.columns.stores.base import Unavailable
from ingest.columns.stores.clickhouse import dialect

log = logging.getLogger(__name__)
for _library in ("clickhouse_connect", "urllib3.connectionpool"):  # they would report an outage at every tick
    logging.getLogger(_library).setLevel(logging.ERROR)

NO_ANSWER = "NO_ANSWER"
NO_TABLE = "UNKNOWN_TABLE"
FAILED_CHECK = "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO"
_SECONDS_BETWEEN_REPORTS = 60
QUICK_SECONDS = 5  # to connect, and to answer the small query that comes before every other
PATIENT_SECONDS = 120
PAUSE_SECONDS = 10  # after it was found away, in which no one else waits for it
_SETTINGS = dialect.SETTINGS | {
    "async_insert": 0,  # an insert can be read once it is answered
    "distributed_foreground_insert": 1,
    "load_balancing": "in_order",  # so that all parts of a query read the same replica
    "mutations_sync": 1,
    "use_query_cache": 0,
    "wait_end_of_query": 1,  # so that a failure never follows the first rows of an answer
}


class Server:
    def __init__(self, url: str) -> None:
        options = dict(parse_qsl(urlsplit(url).query))
        self.cluster = options.pop("cluster", "")
        self._url = f"{url.partition('?')[0]}?{urlencode(options)}"
        self._clients: dict[tuple[int, int], Client] = {}
        self._away: tuple[float, str] | None = None  # when it was found so, and the reason
        self._reported_at: dict[str, float] = {}  # by reason

    def why_away(self) -> str | None:
        away = self._away
        return away[1] if away and time.monotonic() - away[0] < PAUSE_SECONDS else None

    def note_away(self, reason: str) -> None:
        self._away = time.monotonic(), reason

    def ping(self) -> None:
        """Unlike a query, it does not wait for the pause to end."""
        try:
            with self._trying(QUICK_SECONDS) as client:
                client.query("SELECT 1")
        except Unavailable as error:
            self.note_away(error.reason)
            raise
        self._away = None

    @contextmanager
    def client(self, seconds: int = PATIENT_SECONDS) -> Iterator[Client]:
        if reason := self.why_away():
            raise Unavailable(reason)
        with self._trying(seconds) as client:
            yield client

    @contextmanager
    def _trying(self, seconds: int) -> Iterator[Client]:
        try:
            yield self._connected(seconds)
        except (ClickHouseError, StreamFailureError, HTTPError, HTTPException, ConnectionError) as error:
            reason = getattr(error, "name", None) or NO_ANSWER
            if reason == NO_ANSWER and seconds == QUICK_SECONDS:
                self.note_away(reason)
            self._report(reason, error)
            raise Unavailable(reason) from error

    def _report(self, reason: str, error: Exception) -> None:
        """The error holds no password, which travels in a header."""
        is_due = time.monotonic() - self._reported_at.get(reason, -math.inf) > _SECONDS_BETWEEN_REPORTS
        if is_due and reason not in (NO_TABLE, FAILED_CHECK):  # the store mends those itself
            self._reported_at[reason] = time.monotonic()
            log.error("ClickHouse is unavailable: %.1000s", error)

    def _connected(self, seconds: int) -> Client:
        key = os.getpid(), seconds
        if key not in self._clients:
            self._clients[key] = clickhouse_connect.get_client(
                dsn=self._url, settings=dict(_SETTINGS), **self._http_options(seconds)
            )
        return self._clients[key]

    def _http_options(self, seconds: int) -> dict[str, Any]:
        if self._url.startswith("chdb:"):  # the same engine, in this process
            return {}
        return {
            "connect_timeout": QUICK_SECONDS,
            "send_receive_timeout": seconds,
            "query_retries": 0,
            "autogenerate_session_id": False,  # so that threads can share a client
            "form_encode_query_params": True,  # which keeps users' text out of URLs, and so out of proxies' logs
            "client_name": "tokenbook",
        }
