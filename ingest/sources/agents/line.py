from contextlib import suppress
from typing import Any

from msgspec import Raw, Struct, field

from ingest.calls.event import EventError
from ingest.sources.json_fields import parse


def spell_out(line: Struct, *names: str) -> None:
    """Makes text of these fields. An id or a label that a tool wrote as a number is no reason to lose a call."""
    for name in names:
        value = getattr(line, name)
        if value is not None and type(value) is not str:
            setattr(line, name, str(value) if isinstance(value, int | float) else None)


class LogLine(Struct, rename="camel", gc=False):
    """What the agents put at the top of a line. Its bulk is decoded only when it is of a kind that matters.

    The client's `push` sends only the fields that the readers use, so a new one must be added there too.
    """

    type: Any = None
    subtype: Any = None
    timestamp: Any = None
    payload: Raw = Raw()  # Codex
    message: Raw = Raw()  # Claude Code, like the rest
    session_id: Any = None
    output_session_id: Any = field(name="session_id", default=None)  # as `claude -p` prints it
    forked_from: Any = None
    request_session_id: Any = None
    request_id: Any = None
    agent_id: Any = None
    is_sidechain: Any = None
    is_api_error_message: Any = None
    version: Any = None
    effort: Any = None
    id: Any = None  # of an `api-request` line, which its answer has as `request_ref`
    request_ref: Any = None
    shape_hash: Any = None  # of that request's system prompt and tools
    thinking_metadata: Any = None
    content: Raw = Raw()  # of a `system` line
    attachment: Raw = Raw()
    data: Raw = Raw()  # of a `progress` line
    parent_tool_use_id: Any = field(name="parentToolUseID", default=None)
    usage: Raw = Raw()
    project_hash: Any = None  # Gemini CLI
    info: Raw = Raw()  # opencode, like the next three
    messages: Raw = Raw()
    role: Any = None
    opencode_session_id: Any = field(name="sessionID", default=None)
    tokenbook_tags: dict[str, str] | None = None  # `push --git` adds them

    def __post_init__(self) -> None:
        spell_out(self, "session_id", "output_session_id", "request_session_id", "request_id", "agent_id")

    @property
    def is_printed(self) -> bool:
        """Whether it is the output of `claude -p`, and no line of a transcript."""
        if self.type == "result" and self.usage:
            return True
        return bool(self.output_session_id) and not self.session_id


class Counted(Struct, gc=False):
    input_tokens: Any = None
    output_tokens: Any = None
    usage: "Counted | None" = None


def refuse_unread_counts(*parts: Raw) -> None:
    """For a kind of line that is not read. A new version may log calls in it, and they must not be lost in silence."""
    for part in filter(None, parts):
        found = Counted()
        with suppress(EventError):
            found = parse(part, Counted)
        found = found.usage or found
        if found.input_tokens or found.output_tokens:
            raise EventError("this kind of line is not known, so its token counts were not read")
