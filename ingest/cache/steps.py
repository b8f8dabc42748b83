"""The first and last prompt of a turn whose counts are the sum of several calls to the model.

A server tool such as web search makes the model read its prompt again for each step. A loop of two steps over 20,000
cached tokens reports 40,000 read, and leaves only 20,000 for the next turn.
"""

from typing import Any

from msgspec import Struct, json

from ingest.calls.entry import Entry
from pricing.items import ITEMS
from pricing.usage import Usage

_FEES_THAT_ARE_NO_STEP = ("request", "citation", "image_tool_input", "image_tool_output", "audio_seconds", "page")


class Step(Struct, array_like=True, gc=False):
    uncached_input: int | None
    cache_read: int | None
    cache_write: int | None

    @property
    def input(self) -> int:
        return (self.uncached_input or 0) + (self.cache_read or 0) + (self.cache_write or 0)


Prompt = Step | Entry  # the input of one call to the model
_decode = json.Decoder(tuple[Step, Step]).decode


def pack_steps(charged: list[Usage], usage: dict[str, Any], model: str) -> str:
    """For `Entry.steps`. It is empty for a single call, whose own counts say everything."""
    if len(charged) > 1:
        calls = [call for call in charged if call.input]
        own = [call for call in calls if call.model in ("", model)] or calls  # an advisor has a cache of its own
        if len(calls) > 1:
            return json.encode([_step(own[0]), _step(own[-1])]).decode()
    if not charged:
        return ""
    if not charged[0].calls:  # a sum of an unknown number of calls says nothing about the last
        return json.encode([_step(charged[0]), Step(0, 0, 0)]).decode()
    most_steps = charged[0].calls + _tool_uses(charged, usage)
    if most_steps == 1:
        return ""
    # The sum cannot be taken apart, so claim only what is sure: the last step is no smaller than the average.
    whole = charged[0]
    last = Step(0, (whole.cache_read or 0) // most_steps, whole.cache_write and whole.cache_write // most_steps)
    return json.encode([_step(whole), last]).decode()


def first_step(turn: Entry) -> Prompt:
    return _decode(turn.steps)[0] if turn.steps else turn


def last_step(turn: Entry) -> Prompt:
    return _decode(turn.steps)[1] if turn.steps else turn


def _step(call: Usage) -> Step:
    return Step(call.uncached_input, call.cache_read, call.cache_write)


def _tool_uses(charged: list[Usage], usage: dict[str, Any]) -> int:
    """How often the provider ran a tool. Some are free, and show only in the usage object."""
    with_a_fee = 0
    for call in charged:
        for item, count in call.parts.items():
            if not ITEMS[item].bucket and not item.startswith(_FEES_THAT_ARE_NO_STEP):
                with_a_fee += count
    reported = usage.get("server_tool_use")
    if not isinstance(reported, dict):
        return with_a_fee
    return max(with_a_fee, sum(count for count in reported.values() if isinstance(count, int) and count > 0))
