"""Starts the tracking of each call, with the labels that are in force."""

import hashlib
import os
from collections import OrderedDict
from contextvars import ContextVar
from functools import lru_cache
from urllib.parse import urlsplit

from .. import labels
from ..delivery.sender import Sender
from . import langgraph
from .call import TrackedCall
from .conversations import Conversations
from .scrub import Json

MAX_MARKS = 10_000

# The mark for a call with no session. It is a list, so that a task that inherits the mark can use it up.
_compacted_here: ContextVar[list[bool]] = ContextVar("tokenbook_compacted")


class Tracker:
    def __init__(self, sender: Sender) -> None:
        self.sender = sender
        self.destination = sender.api.destination
        self._hash_key = hashlib.sha256(b"fingerprint:" + sender.api.key.encode()).digest()
        self._compacted: OrderedDict[tuple[str | None, str | None], bool] = OrderedDict()
        self._conversations_by_process: dict[int, Conversations] = {}

    @property
    def _conversations(self) -> Conversations:
        """A forked child starts afresh, or it and its siblings would all continue their parent's calls."""
        pid = os.getpid()
        if pid not in self._conversations_by_process:
            self._conversations_by_process.setdefault(pid, Conversations(self.sender.submit_ready))
        return self._conversations_by_process[pid]

    def mark_compacted(self) -> None:
        found = _current_labels()
        if "session_id" in found:
            self._compacted[found["session_id"], found.get("thread")] = True
        else:
            _compacted_here.set([True])
        if len(self._compacted) > MAX_MARKS:  # sessions that never called again
            self._compacted.popitem(last=False)

    def next_labels(self, *innermost: labels.Labels) -> Json:
        """The labels for a call that starts now. The first call after `mark_compacted` also gets `compacted`."""
        found = _current_labels(*innermost)
        if self._compacted.pop((found.get("session_id"), found.get("thread")), False):
            found["compacted"] = True
        elif "session_id" not in found and (mark := _compacted_here.get(None)):
            mark.clear()
            found["compacted"] = True
        return found

    def begin(self, url: str, request: bytes, provider: str | None) -> TrackedCall:
        named = self.next_labels() | {"provider": provider}
        return TrackedCall(self.sender, self._conversations, self._hash_key, url, request, named)

    def begin_reading(self, kind: type[TrackedCall], url: str, provider: str | None) -> TrackedCall:
        """For a GET of what earlier calls gave. Those are no turns of the present session."""
        found = labels.current()
        named = {"provider": provider, "user": found.get("user"), "tags": found.get("tags")}
        return kind(self.sender, self._conversations, self._hash_key, url, b"", named)


def _current_labels(*innermost: labels.Labels) -> Json:
    """A session that the app names outranks a framework's."""
    found = labels.current(*innermost)
    if "session_id" in found:
        return found
    return (langgraph.labels_of_run() or {}) | found


def public_url(url: str) -> str:
    """Without the query and the password, where keys travel."""
    return _without_password(url.partition("?")[0])


@lru_cache(256)
def _without_password(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
