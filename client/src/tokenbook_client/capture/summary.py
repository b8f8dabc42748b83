"""What a stream said about usage, in constant memory."""

from collections.abc import Hashable
from typing import Any

from ..rules import RULES
from .scrub import BEDROCK_METRICS, STOP_REASONS, USAGE_BLOCKS, Json, holds, scrub, unwrapped

MAX_CHUNKS: int = RULES["limits"]["stream_chunks"]
_LAST_EVENTS = RULES["last_events"]


class Summary:
    """Keeps the first chunk and the latest of each shape. Counts are cumulative, so the rest add nothing."""

    def __init__(self) -> None:
        self._chunks: dict[Hashable, Json] = {}
        self._stopped = False
        self.failed = False
        self.finished = False

    @property
    def chunks(self) -> list[Json]:
        return list(self._chunks.values())

    def add(self, raw: Any) -> None:
        chunk = scrub(raw)
        if not chunk:
            return
        kind = chunk.get("type") or chunk.get("event_type")
        if kind in ("error", "response.failed") or holds(chunk, ("error",)):
            self.failed = True
        if kind != "message_start" and holds(chunk, STOP_REASONS):
            self._stopped = True
        has_final_usage = holds(chunk, USAGE_BLOCKS) and (self._stopped or _is_usage_report(chunk))
        if has_final_usage or kind in _LAST_EVENTS or BEDROCK_METRICS in chunk:
            self.finished = True

        shape = (kind, _shape(chunk)) if self._chunks else "first"  # it says when the response began
        self._chunks.pop(shape, None)
        self._chunks[shape] = chunk
        if len(self._chunks) > MAX_CHUNKS:
            del self._chunks[list(self._chunks)[MAX_CHUNKS // 2]]  # the opening and closing chunks matter most

    def status(self, read_to_end: bool) -> str:
        if self.failed:
            return "error"
        return "ok" if self.finished or (self._stopped and read_to_end) else "incomplete"


def _is_usage_report(chunk: Json) -> bool:
    """The closing chunk of a chat or Converse stream, which some providers send without a stop reason."""
    is_chat = "usage" in chunk and "type" not in chunk and "event_type" not in chunk
    return "metadata" in chunk or (is_chat and ("cost" in chunk["usage"] or not chunk.get("choices")))


def _shape(value: Any) -> Hashable:
    """A chunk's keys, and which of its values are null or empty. Two chunks that differ only in a count share one."""
    if isinstance(value, dict):
        return tuple((key, _shape(item)) for key, item in value.items())
    return tuple(map(_shape, value)) if isinstance(value, list) else (value is None, bool(value))


def responses(event: Json) -> list[Json]:
    """An event's response, or each version of it in its stream."""
    return [unwrapped(body) for body in event.get("stream") or [event.get("response", {})]]
