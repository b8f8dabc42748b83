"""Gives a session to calls that have none, where one is seen to continue another.

A call on its own gets no session. When a second call continues it, both get one, and the first is reported again.
In doubt a call is left out: a wrong join would be judged as a cache miss that never happened.
"""

import threading
import uuid
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ..delivery.api import encode
from ..labels import name
from .events import response_id
from .fingerprint import HashedPrompt
from .readers import parse
from .replies import Signs, signs_of_messages
from .scrub import Json

MAX_BYTES = 16 * 1024 * 1024
CALL_BYTES = 2000  # what a remembered call takes, besides its event
MAX_ALIKE = 200  # calls with the same messages that are told apart
REPLIES_SEARCHED = 8  # other processes may have made the calls in between


@dataclass(eq=False, slots=True)
class _Call:
    owner: Hashable  # its user and thread
    messages: str  # their hash, after the id of any stored response that they follow
    setup: str  # the model, and the hashes of the system prompt, tools and settings
    response_id: str
    reply: Signs
    is_opening: bool  # its history holds no reply, so other conversations may well have begun the same way
    session_id: str = ""
    event: bytes = b""  # kept if it had no session, to report it again
    continued_by: Hashable = None  # the `identity` of the next call

    @property
    def identity(self) -> Hashable:
        """The same for a call and its retry."""
        return self.messages, self.setup

    @property
    def keys(self) -> set[Hashable]:
        """What a later call can find it by."""
        return {(self.owner, key) for key in (self.messages, self.response_id, *self.reply.unique) if key}

    @property
    def size(self) -> int:
        return CALL_BYTES + len(self.event)


class Conversations:
    """One process's latest calls, as hashes."""

    def __init__(self, report_again: Callable[[Json], None]) -> None:
        self._report_again = report_again
        self._lock = threading.RLock()  # the garbage collector may end an abandoned stream while it is held
        self._calls: deque[_Call] = deque()
        self._by_key: dict[Hashable, list[_Call]] = {}
        self._size = 0
        self._missed_a_start = False  # a history may go on from an opening that is not remembered here

    def session_of(self, event: Json, hashed: HashedPrompt, reply: Signs) -> str | None:
        """Remembers the call that `event` reports. Returns its session, if it continues another."""
        prompt = hashed.prompt
        if prompt.conversation_id:
            return name(prompt.conversation_id)
        call = _Call(
            owner=(event.get("user"), event.get("thread")),
            messages=prompt.previous_id + hashed.of_first(len(prompt.messages)),
            setup=f"{event.get('model')} {hashed.head} {hashed.system_messages}",
            response_id=response_id(event) if prompt.can_be_stored else "",
            reply=reply,
            is_opening=not prompt.replies,
        )
        with self._lock:
            earlier = self._call_before(call, hashed)
            opens_session = earlier and not earlier.session_id
            if earlier:
                earlier.continued_by = call.identity
                call.session_id = earlier.session_id = earlier.session_id or f"auto-{uuid.uuid4().hex[:16]}"
            if event.get("status") != "error":
                self._remember(call, event)
        if earlier and opens_session:
            self._report_again(parse(earlier.event) | {"session_id": call.session_id})
        return call.session_id or None

    def _call_before(self, call: _Call, hashed: HashedPrompt) -> _Call | None:
        if hashed.prompt.previous_id:
            return _the_one(self._known(call, hashed.prompt.previous_id), call)
        if call.is_opening:
            return None
        return self._by_messages(call, hashed) or self._by_last_reply(call, hashed)

    def _by_messages(self, call: _Call, hashed: HashedPrompt) -> _Call | None:
        """The call whose messages this one's history starts with, and whose reply follows them."""
        for reply in reversed(hashed.prompt.replies[-REPLIES_SEARCHED:]):
            if alike := self._known(call, hashed.of_first(reply.start)):
                return _the_one(self._that_gave(signs_of_messages(reply.messages), alike, call), call)
        self._missed_a_start = True
        return None

    def _that_gave(self, reply: Signs, alike: list[_Call], call: _Call) -> list[_Call]:
        alike = [earlier for earlier in alike if earlier.setup == call.setup] or alike
        if found := [earlier for earlier in alike if earlier.reply.match(reply)]:
            return found
        # The app may have edited the reply. Then the messages have to belong to one conversation beyond doubt.
        last = alike[-1]
        could_be_shared = last.is_opening and (self._missed_a_start or last.setup != call.setup)
        return alike if len(_conversations(alike)) == 1 and not could_be_shared else []

    def _by_last_reply(self, call: _Call, hashed: HashedPrompt) -> _Call | None:
        """For a history that was trimmed or edited, and still ends with a reply that only one call gave."""
        for sign in signs_of_messages(hashed.prompt.replies[-1].messages).unique:
            found = self._known(call, sign)
            if len(found) == 1 and found[0].setup == call.setup and not found[0].is_opening:
                return _the_one(found, call)
        return None

    def _known(self, call: _Call, key: Hashable) -> list[_Call]:
        return self._by_key.get((call.owner, key), [])

    def _remember(self, call: _Call, event: Json) -> None:
        if not call.session_id:
            call.event = encode(event)
        self._calls.append(call)
        self._size += call.size
        for key in call.keys:
            alike = self._by_key.setdefault(key, [])
            alike.append(call)
            del alike[:-MAX_ALIKE]
        while self._size > MAX_BYTES:
            self._forget(self._calls.popleft())

    def _forget(self, call: _Call) -> None:
        self._size -= call.size
        self._missed_a_start = True
        for key in call.keys:
            alike = self._by_key[key]
            if alike[0] is call:
                del alike[0]
            if not alike:
                del self._by_key[key]


def _the_one(candidates: list[_Call], call: _Call) -> _Call | None:
    """The candidate that `call` continues, unless they are of several conversations.

    Only one call goes on from another, with its retries. Any other is a fork, and a conversation of its own.
    """
    waiting = [earlier for earlier in candidates if earlier.continued_by is None]
    found = waiting or [earlier for earlier in candidates if earlier.continued_by == call.identity]
    return found[-1] if len(_conversations(found)) == 1 else None


def _conversations(calls: list[_Call]) -> set[Hashable]:
    return {call.session_id or call for call in calls}
