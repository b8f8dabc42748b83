from contextlib import suppress
from typing import Any

from msgspec import Raw, Struct, field

from ingest.calls.event import EventError
from ingest.sources.json_fields import parse


class LogLine(Struct, rename="camel", gc=False):
    """What both agents put at the top of a line. Its bulk is decoded only when it is of a kind that matters.

    The client's `push` sends only the fields that the readers use, so a new one must be added there too.
    """

    type: Any = None
    subtype: Any = None
    timestamp: Any = None
    payload: Raw = Raw()  # Codex
    message: Raw = Raw()  # Claude Code, like the rest
    session_id: str | None = None
    output_session_id: str | None = field(name="session_id", default=None)  # as `claude -p` prints it
    forked_from: Any = None
    request_session_id: str | None = None
    request_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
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
    parent_tool_use_id: str | None = field(name="parentToolUseID", default=None)
    usage: Raw = Raw()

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
