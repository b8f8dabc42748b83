"""Sends events from a background thread, one for each process."""

import os
import queue  # not its names, which gevent replaces later
import threading
import time
import weakref
from contextlib import suppress
from multiprocessing.util import is_exiting
from typing import Any, NamedTuple, Protocol

from ..safety import log, never_raises
from . import exits, sigterm
from .api import EventsApi, NotDelivered, backoff
from .outbox import Draft, Outbox, Stats

INTERVAL = 0.2
DROP_LOG_INTERVAL = 10.0


class OpenCall(Protocol):
    def end(self) -> None: ...


class Sender:
    def __init__(self, api: EventsApi, capacity: int, exit_timeout: float) -> None:
        self.api, self.capacity, self.exit_timeout = api, capacity, exit_timeout
        self._workers: dict[int, _Worker] = {}
        sigterm.watch()

    @property
    def _worker(self) -> "_Worker":
        """A forked child starts afresh: it has no thread, and the queue and locks it inherited are its parent's."""
        pid = os.getpid()
        if pid not in self._workers:
            self._start_worker(pid)
        return self._workers[pid]

    @sigterm.uninterruptible
    def _start_worker(self, pid: int) -> None:
        worker = _Worker(self)
        if self._workers.setdefault(pid, worker) is worker:
            worker.start()
            exits.add(worker)
            sigterm.watch()

    def expect(self, call: OpenCall) -> None:
        """Notes a call that must be reported even if it is still open at exit."""
        self._worker.open_calls[call] = True

    def forget(self, call: OpenCall) -> bool:
        """Stops expecting a call. Returns whether this process expected it, so that it is reported only once."""
        return self._worker.open_calls.pop(call, False)

    @never_raises
    def submit(self, draft: Draft, size: int = 0) -> None:
        worker = self._worker
        worker.outbox.put(draft, size)
        if is_exiting() and threading.current_thread() is not worker:  # from an exit handler that runs after ours
            worker.drain_at_exit()

    def submit_in_bulk(self, event: dict[str, Any]) -> None:
        self._worker.outbox.put_in_bulk(event)

    def submit_ready(self, event: dict[str, Any]) -> None:
        """Queues an event while another is being made, in time for the same flush."""
        self._worker.outbox.put_ready(event)

    @never_raises
    def discard(self, cause: Exception) -> None:
        """Counts an event that could not be made."""
        log.error("Tokenbook could not record a call: %s", cause)
        self._worker.outbox.count_drop("unreadable")

    def flush(self, timeout: float) -> bool:
        return self._worker.flush(timeout)

    def drain(self) -> None:
        self._worker.drain()

    def stats(self) -> Stats:
        return self._worker.outbox.stats()


class _Flush(NamedTuple):
    answer: "queue.SimpleQueue[bool]"
    waits_for_retries: bool


class _Worker(threading.Thread):
    def __init__(self, sender: Sender) -> None:
        super().__init__(name="tokenbook", daemon=True)
        self.pid = os.getpid()
        self.outbox = Outbox(sender.capacity)
        self.open_calls: dict[OpenCall, bool] = {}
        self._api, self._exit_timeout = sender.api, sender.exit_timeout
        self._sender = weakref.ref(sender)
        self._wake: queue.SimpleQueue[None] = queue.SimpleQueue()  # unlike an Event, safe in a signal handler
        self._flushes: set[_Flush] = set()
        self._failures = 0
        self._gave_up_until = 0.0
        self._backoff_until = self._retry_after_until = 0.0
        self._drops_logged, self._next_drop_log = 0, 0.0

    def run(self) -> None:
        while self._sender() is not None or self.outbox.pending:
            with suppress(queue.Empty):
                self._wake.get(timeout=INTERVAL)
            self._step()

    @never_raises
    def _step(self) -> None:
        flushes = list(self._flushes)
        self.outbox.prepare()
        self._log_drops()
        if time.monotonic() < self._retry_after_until:
            return
        if time.monotonic() < self._backoff_until and not flushes:  # a flush cuts our own back-off short
            return
        try:
            self._send_all()
        except NotDelivered as failure:
            self._back_off(failure)
            if not failure.refused:  # else waiting will not help
                flushes = [flush for flush in flushes if not flush.waits_for_retries]
        for flush in flushes:
            flush.answer.put(not self._failures)

    def _send_all(self) -> None:
        while batch := self.outbox.batch():
            rejections = self._api.post(batch)
            self.outbox.remove_batch(len(batch), len(rejections))
            self._failures, self._gave_up_until = 0, 0.0
            if rejections:
                log.error("Tokenbook rejected %d events. The first: %s", len(rejections), rejections[0])

    def _back_off(self, failure: NotDelivered) -> None:
        self._failures += 1
        self._backoff_until = time.monotonic() + backoff(self._failures)
        self._retry_after_until = time.monotonic() + failure.retry_after
        if self._failures.bit_count() == 1:  # the 1st, 2nd, 4th, 8th...
            log.warning("Cannot send to %s (%s). %d events wait.", self._api.url, failure, self.outbox.pending)

    def _log_drops(self, now: bool = False) -> None:
        drops = self.outbox.stats().dropped.get("queue_full", 0)
        if drops > self._drops_logged and (now or time.monotonic() >= self._next_drop_log):
            log.error("Tokenbook's queue is full: %d events dropped so far.", drops)
            self._drops_logged, self._next_drop_log = drops, time.monotonic() + DROP_LOG_INTERVAL

    def flush(self, timeout: float, waits_for_retries: bool = True) -> bool:
        if not self.outbox.pending:
            return True
        flush = _Flush(queue.SimpleQueue(), waits_for_retries)
        self._flushes.add(flush)
        self._wake.put(None)
        try:
            return flush.answer.get(timeout=max(timeout, 0))
        except queue.Empty:
            return False
        finally:
            self._flushes.discard(flush)

    def try_once(self) -> None:
        self.flush(self._exit_timeout, waits_for_retries=False)

    def drain(self) -> bool:
        """Flushes for as long as the server keeps taking what waits now, so that a long queue is not cut short."""
        stats = self.outbox.stats()
        sent, goal = stats.sent, stats.sent + stats.pending
        while not self.flush(self._exit_timeout):
            sent_before, sent = sent, self.outbox.stats().sent
            if sent == sent_before or sent >= goal:
                return sent >= goal
        return True

    def drain_at_exit(self) -> None:
        """A process may pass several ways out, such as ASGI shutdown and then SIGTERM. It waits in vain only once."""
        if time.monotonic() >= self._gave_up_until and not self.drain():
            self._gave_up_until = time.monotonic() + self._exit_timeout

    def finish(self) -> None:
        for call in list(self.open_calls):
            call.end()
        self.drain_at_exit()
        self._log_drops(now=True)
        if self.outbox.pending:
            log.error("Exiting with %d events that Tokenbook has not confirmed.", self.outbox.pending)
