"""Reads a request of any format into the parts of its prompt, without what a provider's cache ignores."""

from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from ..rules import RULES
from .scrub import Json

_SYSTEM = RULES["prompt"]["system"]
_MESSAGES = RULES["prompt"]["messages"]
_SETTINGS = RULES["prompt"]["settings"]
_NESTED_SETTINGS = RULES["prompt"]["nested_settings"]
_MARKERS = frozenset(RULES["prompt"]["markers"])
# The app's own JSON, which the model reads as it was written: keys that move in it break the cache.
_VERBATIM = frozenset(RULES["prompt"]["verbatim"])
_IMPLIED_TYPES = RULES["prompt"]["implied_types"]
_NOTHING: tuple[Any, ...] = (None, "", [])
_REPLY_ROLES = ("assistant", "model", "CHATBOT")
_REPLY_TYPES = ("reasoning", "thought", "model_output", "item_reference")


class Reply(NamedTuple):
    """A run of the model's own messages in a history."""

    start: int  # how many messages come before it, which is how many the call that it answered had
    messages: list[Any]  # as they were sent


@dataclass
class Prompt:
    system: list[Any]  # from the request's own fields
    tools: list[Any]
    settings: Json | None
    system_messages: list[Any]  # those that open the list of messages
    messages: list[Any]  # the rest
    replies: list[Reply]
    can_be_stored: bool  # the format is one in which the provider may hold the history
    previous_id: str  # of a stored response that this call goes on from
    conversation_id: str

    @property
    def has_history(self) -> bool:
        """False where the provider holds the history, or the request's format is unknown."""
        return bool(self.system_messages or self.messages) and not (self.previous_id or self.conversation_id)


def read_prompt(request: Json) -> Prompt:
    system = [request.get(name) for name in _SYSTEM]
    messages = [message for name in _MESSAGES for message in _listed(request.get(name))]
    if request.get("message"):  # Cohere's first format, where the next call has it in `chat_history`
        messages.append({"role": "USER", "message": request["message"]})
    if isinstance(request.get("prompt"), dict):  # a template that the provider stores
        system.append(request["prompt"])
    else:
        messages += _listed(request.get("prompt"))
    system_messages = list(takewhile(_is_system, messages))
    messages = messages[len(system_messages) :]
    previous_id = request.get("previous_response_id") or request.get("previous_interaction_id")
    conversation = request.get("conversation") or request.get("conversation_id")
    return Prompt(
        system=_kept(system),
        tools=_kept(_tools(request)),
        settings=_plain(_settings(request)),
        system_messages=[_plain_message(message) for message in system_messages],
        messages=[_plain_message(message) for message in messages],
        replies=_replies(messages),
        can_be_stored=bool("input" in request or previous_id or conversation),
        previous_id=str(previous_id or ""),
        conversation_id=str(_field(conversation, "id") or conversation or ""),
    )


def _replies(messages: list[Any]) -> list[Reply]:
    replies, start = [], 0
    for is_reply, group in groupby(messages, _is_reply):
        run = list(group)
        if is_reply and start:  # a greeting that opens the history answered no call
            replies.append(Reply(start, run))
        start += len(run)
    return replies


def _is_reply(message: Any) -> bool:
    kind = str(_field(message, "type"))
    return _field(message, "role") in _REPLY_ROLES or kind in _REPLY_TYPES or kind.endswith("_call")


def _is_system(message: Any) -> bool:
    return _field(message, "role") in ("system", "developer", "SYSTEM") or _field(message, "type") == "system_input"


def _plain_message(message: Any) -> Any:
    """Bare text is a message, and one with no role is the user's."""
    plain = _plain(message)
    if not isinstance(plain, dict):
        return {"content": plain}
    if plain.get("role") == "user":
        del plain["role"]
    return plain


def _tools(request: Json) -> list[Any]:
    tools = []
    for listed in (request.get("tools"), request.get("functions"), _field(request.get("toolConfig"), "tools")):
        for tool in _listed(listed):
            declared = _field(tool, "functionDeclarations") or _field(tool, "function_declarations")
            tools += _listed(declared or tool)
    return tools


def _settings(request: Json) -> Json:
    settings = {name: request.get(name) for name in _SETTINGS}
    for parent, names in _NESTED_SETTINGS.items():
        settings[parent] = {name: _field(request.get(parent), name) for name in names}
    return settings


def _plain(value: Any) -> Any:
    """One spelling for all that a provider reads alike, such as a string and a list of one text block."""
    if isinstance(value, list):
        items = _kept(value)
        return items[0] if len(items) == 1 and isinstance(items[0], str) else items
    if not (value and isinstance(value, dict)):  # an object that was sent empty can say something: {"googleSearch": {}}
        return value
    fields = {}
    for name in sorted(value):
        if name in _MARKERS or (name == "type" and value[name] in _IMPLIED_TYPES):
            continue
        item = value[name] if name in _VERBATIM else _plain(value[name])
        if item not in _NOTHING:
            fields[name] = item
    if len(fields) == 1 and isinstance(fields.get("text"), str):
        return fields["text"]
    return fields or None


def _kept(values: list[Any]) -> list[Any]:
    return [item for item in map(_plain, values) if item not in _NOTHING]


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None
