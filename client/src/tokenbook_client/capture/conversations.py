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
CALL_BYTES = 1000  # what a remembered call takes, besides its event
MAX_ALIKE = 200  # calls with the same history that are told apart
REPLIES_SEARCHED = 8  # other processes may have made the calls in between


@dataclass(eq=False, slots=True)
class _Call:
    owner: Hashable  # its user and thread
    history: Hashable  # its owner, and the hash of its messages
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
        return self.history, self.setup

    @property
    def size(self) -> int:
        return CALL_BYTES + len(self.event)


class Conversations:
    """One process's latest calls, as hashes."""

    def __init__(self, report_again: Callable[[Json], None]) -> None:
        self._report_again = report_again
        self._lock = threading.RLock()  # the garbage collector may end an abandoned stream while it is held
        self._calls: deque[_Call] = deque()
        self._by_history: dict[Hashable, list[_Call]] = {}
        self._by_response: dict[str, _Call] = {}
        self._size = 0
        self._missed_a_start = False  # a history may go on from an opening that is not remembered here

    def session_of(self, event: Json, hashed: HashedPrompt, reply: Signs) -> str | None:
        """Remembers the call that `event` reports. Returns its session, if it continues another."""
        prompt = hashed.prompt
        if prompt.conversation_id:
            return name(prompt.conversation_id)
        owner = event.get("user"), event.get("thread")
        call = _Call(
            owner=owner,
            history=(owner, prompt.previous_id + hashed.of_first(len(prompt.messages))),
            setup=f"{event.get('model')} {hashed.head} {hashed.system_messages}",
            response_id=response_id(event) if prompt.can_be_stored else "",
            reply=reply,
            is_opening=not prompt.replies,
        )
        with self._lock:
            if prompt.previous_id:
                earlier = self._by_stored_response(prompt.previous_id, call)
            else:
                earlier = self._by_messages(hashed, call)
            opens_session = earlier and not earlier.session_id
            if earlier:
                _join(earlier, call)
            if event.get("status") != "error":
                self._remember(call, event)
        if earlier and opens_session:
            self._report_again(parse(earlier.event) | {"session_id": call.session_id})
        return call.session_id or None

    def _by_stored_response(self, previous_id: str, call: _Call) -> _Call | None:
        earlier = self._by_response.get(previous_id)
        return earlier if earlier and earlier.owner == call.owner and _can_continue(earlier, call) else None

    def _by_messages(self, hashed: HashedPrompt, call: _Call) -> _Call | None:
        for reply in reversed(hashed.prompt.replies[-REPLIES_SEARCHED:]):
            if alike := self._by_history.get((call.owner, hashed.of_first(reply.start))):
                return self._choose(alike, call, signs_of_messages(reply.messages))
        self._missed_a_start |= not call.is_opening
        return None

    def _choose(self, alike: list[_Call], call: _Call, reply: Signs) -> _Call | None:
        """Which of the calls that had the same messages gave the reply that `call` goes on from."""
        alike = [earlier for earlier in alike if earlier.setup == call.setup] or alike
        found = [earlier for earlier in alike if earlier.reply & reply]
        if not found and len(_conversations(alike)) == 1 and self._is_distinctive(alike[-1], call):
            found = alike  # the app edited the reply before it sent it back
        waiting = [earlier for earlier in found if earlier.continued_by is None]
        found = waiting or [earlier for earlier in found if _can_continue(earlier, call)]
        return found[-1] if len(_conversations(found)) == 1 else None

    def _is_distinctive(self, earlier: _Call, call: _Call) -> bool:
        return not earlier.is_opening or (earlier.setup == call.setup and not self._missed_a_start)

    def _remember(self, call: _Call, event: Json) -> None:
        if not call.session_id:
            call.event = encode(event)
        self._calls.append(call)
        self._size += call.size
        alike = self._by_history.setdefault(call.history, [])
        alike.append(call)
        del alike[:-MAX_ALIKE]
        if call.response_id:
            self._by_response[call.response_id] = call
        while self._size > MAX_BYTES:
            self._forget(self._calls.popleft())

    def _forget(self, call: _Call) -> None:
        self._size -= call.size
        self._missed_a_start = True
        alike = self._by_history[call.history]
        if alike[0] is call:
            del alike[0]
        if not alike:
            del self._by_history[call.history]
        if self._by_response.get(call.response_id) is call:
            del self._by_response[call.response_id]


def _join(earlier: _Call, call: _Call) -> None:
    earlier.continued_by = call.identity
    call.session_id = earlier.session_id = earlier.session_id or f"auto-{uuid.uuid4().hex[:16]}"


def _conversations(calls: list[_Call]) -> set[Hashable]:
    return {call.session_id or call for call in calls}


def _can_continue(earlier: _Call, call: _Call) -> bool:
    """Only one call goes on from another, with its retries. Any other is a fork, and a conversation of its own."""
    return earlier.continued_by in (None, call.identity)
