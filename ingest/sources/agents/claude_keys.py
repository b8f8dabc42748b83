"""The names under which Claude Code's transcripts, printed output and telemetry find each other's reports.

Their hashes are stored, so they must never change.
"""

from typing import Any

from ingest.calls.report import UNIQUE_ID_LENGTH
from ingest.sources.agents.claude_message import INPUTS

_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def message_key(session: str, message_id: str) -> str:
    scope = session if len(message_id) < UNIQUE_ID_LENGTH else ""
    return f"message/{scope}/{message_id}"


def size_key(session: str, usage: dict[str, Any]) -> str:
    """Behind a gateway that drops request ids, all that a transcript and the telemetry both know of a call."""
    return "/".join(("claude", session, *(str(usage.get(name) or 0) for name in _COUNTS)))


def input_key(source: str, session: str, usage: dict[str, Any]) -> str:
    """The same where the output count may be a placeholder. `source` is the one whose report stands."""
    return "/".join((source, session, *(str(usage.get(name) or 0) for name in INPUTS)))


def session_key(source: str, session: str) -> str:
    """Held by a source that has the session's calls, so that a total of them gives way."""
    return f"{source}/{session}"
