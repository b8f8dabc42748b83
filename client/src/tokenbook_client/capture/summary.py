"""What a stream said about usage, in constant memory."""

from collections.abc import Hashable
from typing import Any

from .scrub import BEDROCK_METRICS, STOP_REASONS, USAGE_BLOCKS, Json, holds, scrub, unwrapped

MAX_CHUNKS = 64
_LAST_EVENTS = ("response.completed", "response.incomplete", "interaction.completed", "image_generation.completed")


class Summary:
    """Keeps the latest chunk of each shape. Streamed counts are cumulative, so the earlier ones add nothing."""

    def __init__(self) -> None:
        self._chunks: dict[Hashable, Json] = {}
        self._stopped = False
        self.failed = False
        self.finished = False

    @property
    def chunks(self) -> list[Json]:
        return list(self._chunks.values())

    def add(self, raw: Any) -> None:
        if not (chunk := scrub(raw)):
            return
        kind = chunk.get("type") or chunk.get("event_type")
        self.failed |= kind in ("error", "response.failed") or holds(chunk, ("error",))
        self._stopped |= holds(chunk, STOP_REASONS) and kind != "message_start"
        self.finished |= kind in _LAST_EVENTS or BEDROCK_METRICS in chunk
        self.finished |= self._stopped and holds(chunk, USAGE_BLOCKS)

        shape = (kind, _shape(chunk))
        self._chunks.pop(shape, None)
        self._chunks[shape] = chunk
        if len(self._chunks) > MAX_CHUNKS:
            del self._chunks[list(self._chunks)[MAX_CHUNKS // 2]]  # the opening and closing chunks matter most

    def status(self, read_to_end: bool) -> str:
        if self.failed:
            return "error"
        return "ok" if self.finished or (self._stopped and read_to_end) else "incomplete"


def _shape(value: Any) -> Hashable:
    if isinstance(value, dict):
        return tuple((key, _shape(item)) for key, item in value.items())
    return tuple(map(_shape, value)) if isinstance(value, list) else bool(value)


def responses(event: Json) -> list[Json]:
    """An event's response, or each version of it in its stream."""
    return [unwrapped(body) for body in event.get("stream") or [event.get("response", {})]]
