"""What every HTTP library's hook shares: which requests to follow, and following each only once."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from ..capture.batches import BatchResults, BatchStatus
from ..capture.call import Poll, TrackedCall
from ..capture.tracker import Tracker, public_url
from . import endpoints

# One request can pass several hooks: a tracked client's and its class's, or httpx's and then aiohttp's.
_being_sent: ContextVar[tuple[TrackedCall, ...]] = ContextVar("tokenbook_being_sent", default=())


@dataclass
class Watcher:
    tracker: Tracker
    provider: str | None = None
    sees_other_traffic: bool = False  # so a path such as /messages may well belong to another kind of API
    never_ask_for_usage: set[tuple[str, str]] = field(default_factory=set)  # hosts and models that refused

    def begin(self, method: str, url: str, body: bytes) -> TrackedCall | None:
        """Starts to follow a request, if it bears on cost and no outer hook follows it."""
        url = public_url(url)
        if _being_sent.get() and self._is_followed(url):
            return None
        if method == "POST" and endpoints.is_model_call(url, body):
            call = self.tracker.begin(url, body, self.provider)
            call.needs_evidence = (self.sees_other_traffic or not body) and endpoints.is_ambiguous(url)
            return call
        if method != "GET":
            return None
        if endpoints.STORED_RESPONSE.search(url):
            return self.tracker.begin_reading(Poll, url, self.provider)
        if endpoints.BATCH_RESULTS.search(url):
            return self.tracker.begin_reading(BatchResults, url, self.provider)
        if endpoints.BATCH_STATUS.search(url):
            return self.tracker.begin_reading(BatchStatus, url, self.provider)
        return None

    def _is_followed(self, url: str) -> bool:
        """Only the last part of the URLs is compared, since a transport may send a request on to a gateway."""
        return any(
            outer.awaits_answer
            and outer.sender.api.destination == self.tracker.destination
            and outer.url.rpartition("/")[2] == url.rpartition("/")[2]
            for outer in _being_sent.get()
        )


class sending:
    """Around the wait for a response's headers."""

    def __init__(self, call: TrackedCall) -> None:
        self._call = call
        self._outer = _being_sent.get()

    def __enter__(self) -> None:
        _being_sent.set((*self._outer, self._call))

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        _being_sent.set(self._outer)
        if error is not None:
            self._call.unanswered(may_be_billed=_gave_up_waiting(error))


def _gave_up_waiting(error: BaseException) -> bool:
    """Whether the app was cancelled, or timed out after it had connected. Each library has its own class for that."""
    if not isinstance(error, Exception):
        return True
    return type(error).__name__ in ("ReadTimeout", "ReadTimeoutError", "SocketTimeoutError", "TimeoutError")
