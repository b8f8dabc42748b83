"""Senders, pages and downloads each run on threads of their own, so that no reader can hold up ingest.

The web server's many threads only wait on sockets. A paused download occupies one of those, and none that does work
or holds a database connection.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import BoundedSemaphore
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.urls import reverse

from ingest.api.middleware import VIEWS

MAX_PAGES = 64  # being answered or waiting, in one process
MAX_DOWNLOADS = 16
SOCKET_THREADS = MAX_PAGES + MAX_DOWNLOADS + 48  # so readers always leave some for senders
_FILES = (".csv", ".jsonl", ".parquet")
_BUSY = b'{"detail": "Too many pages or downloads are open. Try again shortly."}'


class Pool:
    def __init__(self, threads: int, limit: int) -> None:
        self.threads = ThreadPoolExecutor(threads)
        self.room = BoundedSemaphore(limit)


class Answer:
    """An answer on its way to the client. Each part of a streamed one is made on its pool's threads."""

    def __init__(self, response: Iterable[bytes], pool: Pool) -> None:
        self.response, self.pool = response, pool

    def __iter__(self) -> Iterator[bytes]:
        parts = iter(self.response)
        if not getattr(self.response, "streaming", False):
            yield from parts
            return
        while (part := self.pool.threads.submit(next, parts, None).result()) is not None:
            yield part

    def close(self) -> None:
        try:
            if hasattr(self.response, "close"):
                self.response.close()
        finally:
            self.pool.room.release()


def in_pools(application: WSGIApplication) -> WSGIApplication:
    senders = Pool(threads=8, limit=SOCKET_THREADS)  # so many posts can share a commit
    pages = Pool(threads=4, limit=MAX_PAGES)
    downloads = Pool(threads=1, limit=MAX_DOWNLOADS)
    senders_paths = {*VIEWS, reverse("healthz")}

    def pool_for(path: str) -> Pool:
        if path in senders_paths:
            return senders
        return downloads if path.startswith("/api/v1/") and path.endswith(_FILES) else pages

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        pool = pool_for(environ["PATH_INFO"])
        if not pool.room.acquire(blocking=False):
            start_response("503 Service Unavailable", [("Content-Type", "application/json"), ("Retry-After", "5")])
            return [_BUSY]
        try:
            return Answer(pool.threads.submit(application, environ, start_response).result(), pool)
        except BaseException:
            pool.room.release()
            raise

    return serve
