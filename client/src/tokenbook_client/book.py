"""`Tokenbook`, the client's public interface."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from . import labels
from .capture.events import event_of
from .capture.tracker import Tracker, public_url
from .delivery.api import EventsApi
from .delivery.outbox import Stats
from .delivery.sender import Sender
from .hooks import one_client
from .hooks.watcher import Watcher
from .non_finite import is_non_finite
from .serverless import followed_by

Client = TypeVar("Client")
Handler = TypeVar("Handler", bound=Callable[..., Any])


class Tokenbook:
    """Reports LLM calls to a Tokenbook server. Make one and share it between threads, tasks and forks.

    `url` and `key` default to TOKENBOOK_URL and TOKENBOOK_KEY. Up to `max_queue` events wait for a server that
    is away, and an exiting process waits `exit_timeout` seconds for them.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, max_queue: int = 50_000, exit_timeout: float = 3.0
    ) -> None:
        self._sender = Sender(EventsApi(url, key), max_queue, exit_timeout)
        self._tracker = Tracker(self._sender)

    def track(self, client: Client, *, provider: str | None = None) -> Client:
        """Reports every model call made through `client`, and returns that same client.

        `provider` names who bills the calls, where the URL does not tell.
        """
        one_client.attach(client, Watcher(self._tracker, provider))
        return client

    def session(
        self,
        session_id: object = None,
        *,
        user: object = None,
        thread: object = None,
        tags: Mapping[str, object] | None = None,
    ) -> AbstractContextManager[None]:
        """Labels the calls that start inside the block. Blocks nest."""
        found = {"session_id": session_id, "user": user, "thread": thread, "tags": dict(tags or {})}
        return labels.applied(lambda: found)

    def compacted(self) -> None:
        """Marks the next call of the present session and thread as a cold start."""
        self._tracker.mark_compacted()

    def record(self, response: object = None, **fields: Any) -> None:
        """Reports a response, its usage or a list of its chunks, as SDK objects or dicts.

        `fields` are those of the events API, such as `model`, `provider` and `session_id`.
        """
        try:
            event = self._event(response, fields)  # now, since the app may go on to change the response
        except Exception as error:
            self._sender.discard(error)
        else:
            self._sender.submit(lambda: event)

    def _event(self, response: object, fields: dict[str, Any]) -> dict[str, Any]:
        fields = {key: value for key, value in fields.items() if value is not None and not is_non_finite(value)}
        named = {key: fields.pop(key, None) for key in ("session_id", "thread", "user", "tags")}
        if "url" in fields:
            fields["url"] = public_url(str(fields["url"]))
        event = event_of(fields.pop("stream", response), fields.pop("usage", None))
        return event | self._tracker.next_labels(named) | fields

    def flush(self, timeout: float = 10.0) -> bool:
        """Waits for the server to answer for every finished call. False if it has not within `timeout` seconds."""
        return self._sender.flush(timeout)

    def flush_after(self, handler: Handler) -> Handler:
        """Decorates a serverless handler, sync or async, so that its calls are sent before the process is frozen."""
        return cast(Handler, followed_by(self._sender.drain, handler))

    @property
    def stats(self) -> Stats:
        """This process's events: sent, pending, and dropped by reason."""
        return self._sender.stats()
