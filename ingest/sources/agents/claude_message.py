"""The message in a line that Claude Code wrote."""

from typing import Any

from msgspec import Raw, Struct

from ingest.sources.agents.counts import whole_number
from ingest.sources.agents.line import spell_out

INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
SYNTHETIC = "<synthetic>"  # in place of the model, in a notice that Claude Code wrote itself
SHORTEST_ANSWER_TOKENS = 4
# The most output that a stream's first event is taken to report. Real ones reach 27, and 72 in later models.
MAX_PLACEHOLDER_TOKENS = 32
MAX_PLACEHOLDER_TOKENS_SINCE_2_1 = 150  # these versions mark each finished count, so doubt can go further


class Message(Struct, gc=False):
    id: Any = None
    model: str | None = None
    stop_reason: str | None = None
    usage: dict[str, Any] | None = None
    diagnostics: Any = None
    context_management: Any = None
    content: Raw = Raw()

    def __post_init__(self) -> None:
        spell_out(self, "id")

    @property
    def has_counts(self) -> bool:
        """Under any names, since a relay may pass on another provider's."""
        return any(map(whole_number, (self.usage or {}).values()))

    @property
    def miss_reason(self) -> str:
        match self.diagnostics:
            case {"cache_miss_reason": {"type": str(reason)}}:
                return reason
        return ""

    def is_finished(self, version: object, earlier: dict[str, Any]) -> bool:
        """Whether its output count is the stream's last, and not the placeholder in its first event.

        `earlier` is the usage in the message's previous line. Many versions never write a stop reason.
        """
        usage = self.usage or {}
        if self.stop_reason or "output_tokens" not in usage:
            return True
        output = count(usage, "output_tokens")
        if output < SHORTEST_ANSWER_TOKENS:
            return False
        if usage.get("server_tool_use"):  # Claude Code adds it along with the last count
            return True
        if earlier and output > count(earlier, "output_tokens"):
            return True
        is_early_version = not isinstance(version, str) or version.startswith(("0.", "1.", "2.0."))
        return output > (MAX_PLACEHOLDER_TOKENS if is_early_version else MAX_PLACEHOLDER_TOKENS_SINCE_2_1)


def count(usage: dict[str, Any], name: str) -> int:
    return whole_number(usage.get(name)) or 0


def input_of(usage: dict[str, Any]) -> int:
    return sum(count(usage, name) for name in INPUTS)
