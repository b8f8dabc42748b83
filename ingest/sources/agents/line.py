from typing import Any

from msgspec import Raw, Struct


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
    request_session_id: str | None = None
    request_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_api_error_message: Any = None
    version: Any = None
    effort: Any = None
    thinking_metadata: Any = None
    content: Raw = Raw()  # of a `system` line
    attachment: Raw = Raw()
    data: Raw = Raw()  # of a `progress` line
