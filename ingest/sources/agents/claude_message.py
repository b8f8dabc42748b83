"""The message in a line that Claude Code wrote."""

from typing import Any

from msgspec import Raw, Struct

COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
SYNTHETIC = "<synthetic>"  # in place of the model, in a notice that Claude Code wrote itself


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: dict[str, Any] | None = None
    diagnostics: Any = None
    context_management: Any = None
    content: Raw = Raw()

    @property
    def billed(self) -> bool:
        """Not a notice, nor a message that Claude Code carried over with its counts zeroed."""
        return self.model != SYNTHETIC and any(map((self.usage or {}).get, COUNTS))
