"""Sends load, and times the answers."""

import http.client
import json
import statistics
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Lock

from bench.traffic import Traffic

BATCH = 500


def batches(traffic: Traffic, events: int) -> Iterator[bytes]:
    return (json.dumps(traffic.batch(BATCH)).encode() for _ in range(events // BATCH))


def post_all(port: int, path: str, headers: dict[str, str], bodies: Iterable[bytes], connections: int) -> list[float]:
    """Returns each answer's time in ms."""
    waiting, taking = iter(bodies), Lock()

    def next_body() -> bytes | None:
        with taking:
            return next(waiting, None)

    def send(_: int) -> list[float]:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as link:
            return [fetch(link, "POST", path, headers, body)[0] for body in iter(next_body, None)]

    with ThreadPoolExecutor(connections) as pool:
        return [ms for times in pool.map(send, range(connections)) for ms in times]


def fetch(
    link: http.client.HTTPConnection, method: str, path: str, headers: dict[str, str], body: bytes | None = None
) -> tuple[float, bytes]:
    began = time.perf_counter()
    link.request(method, path, body, headers)
    reply = link.getresponse()
    content = reply.read()
    if reply.status >= 400:
        raise RuntimeError(f"{path} answered {reply.status}: {content[:200]!r}")
    return (time.perf_counter() - began) * 1000, content


def bearer(key: str, content_type: str = "application/json") -> dict[str, str]:
    return {"Authorization": f"Bearer {key}", "Content-Type": content_type}


def percentile(times: list[float], percent: int) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[percent - 1] if len(times) > 1 else times[0]


def show(what: str, figure: str) -> None:
    print(f"{what:<68} {figure}", flush=True)
