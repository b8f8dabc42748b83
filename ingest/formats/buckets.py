"""Turns a payload's overlapping counts into disjoint buckets."""

import re
from functools import lru_cache
from itertools import combinations

from msgspec import Struct

from ingest.formats.aliases import PARTS
from ingest.formats.counts import Counts
from ingest.formats.families import Family
from pricing.usage import Usage

_PARTS = frozenset(PARTS) - {"reasoning"}
LONG_LIFETIMES = ("cache_write_1h", "cache_write_12h")
LIFETIMES = frozenset(("cache_write_5m", "cache_write_30m", *LONG_LIFETIMES))
_MODALITIES = [(f"input_{kind}", f"cache_read_{kind}") for kind in ("audio", "image", "video")]

# Parts that most providers count within a bucket, and some on top of it.
_MAY_BE_BESIDE = {
    "input_audio": "uncached_input",
    "input_image": "uncached_input",
    "input_video": "uncached_input",
    "input_tool_use": "uncached_input",
    "output_audio": "output",
    "output_image": "output",
}
_MAYBE_BESIDE_NAMES = frozenset(_MAY_BE_BESIDE)


class _Overlap(Struct, gc=False):
    """The tokens that a payload may count either within its input and output, or on top of them."""

    cached: int  # read and written
    reasoning: int | None
    input_excludes_cache: bool
    output_excludes_reasoning: bool

    def on_top(self) -> int:
        """How many tokens the total should hold beyond the input and the output."""
        tokens = 0
        if self.input_excludes_cache:
            tokens += self.cached
        if self.output_excludes_reasoning and self.reasoning:
            tokens += self.reasoning
        return tokens


def to_buckets(counts: Counts, family: Family, model: str, provider: str, *, named: bool) -> Usage:
    """Puts each token in exactly one bucket, and sets `counts.odd` if the counts contradict one another.

    OpenAI's 1,000 prompt tokens, of which 900 were cached, become 100 of uncached input and 900 of cache read.
    `named` means that the sender chose the family, so the payload's total may not overrule it.
    """
    values = counts.values
    total = values.get("total") if family.total_adds_up else None
    usage = _as_reported(counts, family, total, _is_embedding(model, provider))
    cached = (usage.cache_read or 0) + (usage.cache_write or 0)
    overlap = _Overlap(cached, values.get("reasoning"), family.input_excludes_cache, family.output_excludes_reasoning)

    if not _MAYBE_BESIDE_NAMES.isdisjoint(values):
        _add_parts_beside(usage, values, total, overlap)
    if usage.uncached_input is None or usage.output is None:
        _fill_in_from_total(usage, counts, total, overlap)
    elif total and total != usage.uncached_input + usage.output + overlap.on_top():
        surplus = total - usage.uncached_input - usage.output
        explained = None if named else _other_convention(overlap, surplus, usage.uncached_input)
        explained = explained or _hidden_reasoning(overlap, surplus, family, model, provider)
        if explained:
            overlap = explained
        elif family.name != "gemini_interactions":  # its total also covers internal tokens
            counts.odd = True

    if cached and not overlap.input_excludes_cache:
        _subtract_cache(usage, counts)
    if overlap.reasoning:
        _include_reasoning(usage, counts, total, overlap)
    usage.parts = _parts(values, usage.cache_write or 0, overlap.reasoning)
    return usage


def _as_reported(counts: Counts, family: Family, total: int | None, embedding: bool) -> Usage:
    """The four counts as the payload gives them, with 0 for those that its provider leaves out when they are 0."""
    values = counts.values
    prompt, output, write = values.get("input"), values.get("output"), _cache_write(counts)
    read = values.get("cache_read") if family.reads_cache else None
    if "extra_input" in values:
        prompt = (prompt or 0) + values["extra_input"]
    only_input = output is None and total and total == prompt and not family.omits_zero_output
    if embedding or only_input:
        if total and not prompt:
            prompt = total
        return Usage(prompt, read or None, write or None, output or 0, calls=values.get("requests") or 1)
    if read is None and family.omits_zero_read:
        read = 0
    if output is None and family.omits_zero_output:
        output = 0
    return Usage(prompt, read, write, output, calls=values.get("requests") or 1)


def _cache_write(counts: Counts) -> int | None:
    """The tokens written to the cache. LangChain reports 0 when it gives them by lifetime, so then those are summed."""
    values = counts.values
    write = values.get("cache_write")
    if LIFETIMES.isdisjoint(values):
        return write
    by_lifetime = 0
    for name in LIFETIMES:
        by_lifetime += values.get(name, 0)
    if not write:
        return by_lifetime or write
    if by_lifetime > write:
        counts.odd = True
    return write


def _add_parts_beside(usage: Usage, values: dict[str, int], total: int | None, overlap: _Overlap) -> None:
    """Adds the parts that their bucket leaves out: Voxtral's total of 854 is a prompt of 14, 750 of audio and 90 out.

    With no total to tell, a part is beside its bucket if it is the larger of the two.
    """
    if usage.uncached_input is None or usage.output is None:
        return
    parts = [name for name in _MAY_BE_BESIDE if values.get(name)]
    if total:
        missing = total - usage.uncached_input - usage.output - overlap.on_top()
        choices = (chosen for size in range(len(parts) + 1) for chosen in combinations(parts, size))
        beside = next((chosen for chosen in choices if sum(values[name] for name in chosen) == missing), ())
    else:
        cached = overlap.cached if overlap.input_excludes_cache else 0
        room = {"uncached_input": usage.uncached_input + cached, "output": usage.output}
        beside = tuple(name for name in parts if values[name] > room[_MAY_BE_BESIDE[name]])
    for name in beside:
        bucket = _MAY_BE_BESIDE[name]
        setattr(usage, bucket, getattr(usage, bucket) + values[name])


def _fill_in_from_total(usage: Usage, counts: Counts, total: int | None, overlap: _Overlap) -> None:
    """Works out a missing input or output: a total of 120 and an input of 100 leave an output of 20."""
    if not total or (usage.uncached_input is None and usage.output is None):
        counts.odd = True
        return
    missing = total - (usage.uncached_input or 0) - (usage.output or 0) - overlap.on_top()
    if missing < 0:
        counts.odd = True
    elif usage.uncached_input is None:
        usage.uncached_input = missing
    else:
        usage.output = missing


def _other_convention(usual: _Overlap, surplus: int, prompt: int) -> _Overlap | None:
    """Finds the way of counting under which the total adds up. `surplus` is the total less the input and output.

    A relay may put Anthropic's counts in OpenAI's shape. A total of 1,020 for an input of 100, a cache read of 900
    and an output of 20 shows that this input excludes the cache.
    """
    cache_choices = [usual.input_excludes_cache, not usual.input_excludes_cache]
    if usual.input_excludes_cache and usual.cached > prompt:
        cache_choices = [True]  # the input is too small to include the cache
    for excludes_cache in cache_choices:
        for excludes_reasoning in (usual.output_excludes_reasoning, not usual.output_excludes_reasoning):
            other = _Overlap(usual.cached, usual.reasoning, excludes_cache, excludes_reasoning)
            if other.on_top() == surplus:
                return other
    return None


def _hidden_reasoning(usual: _Overlap, surplus: int, family: Family, model: str, provider: str) -> _Overlap | None:
    """Gemini's and Grok's OpenAI-compatible endpoints may count reasoning in the total alone, so it is the rest."""
    rest = surplus - usual.on_top()
    if rest <= 0 or usual.reasoning or family.omits_zero_output:
        return None
    if "gemini" in model or "grok" in model or (provider in ("google", "x-ai") and "claude" not in model):
        return _Overlap(usual.cached, rest, usual.input_excludes_cache, output_excludes_reasoning=True)
    return None


def _subtract_cache(usage: Usage, counts: Counts) -> None:
    """Leaves only the uncached tokens in an input that included the cache."""
    prompt, read, write = usage.uncached_input, usage.cache_read or 0, usage.cache_write or 0
    if prompt is None:
        return
    if read + write > prompt:
        counts.odd = True
        if max(read, write) > prompt:
            return  # a part cannot exceed its whole, so the input excluded the cache after all
        write = 0 if write == read else prompt - read  # equal counts are the same tokens, reported twice
        usage.cache_write = write
    usage.uncached_input = prompt - read - write


def _include_reasoning(usage: Usage, counts: Counts, total: int | None, overlap: _Overlap) -> None:
    """Makes the output include the reasoning: Gemini's 20 of answer and 80 of thoughts are 100 of output."""
    output, reasoning = usage.output or 0, overlap.reasoning or 0
    if overlap.output_excludes_reasoning:
        usage.output = output + reasoning
    elif reasoning > output:  # said to be a part of the output, yet larger than it
        counts.odd = True
        if total:
            overlap.reasoning = None  # the total vouches for the output
        else:
            usage.output = output + reasoning


def _parts(values: dict[str, int], write: int, reasoning: int | None) -> dict[str, int]:
    """The counts that have a price of their own, such as audio input, one-hour cache writes and web searches."""
    parts = {}
    if not _PARTS.isdisjoint(values):
        parts = {name: values[name] for name in sorted(_PARTS.intersection(values)) if values[name]}
        for whole, cached in _MODALITIES:
            if whole in parts:  # a modality's input count includes its cached tokens
                parts[whole] = max(parts[whole] - values.get(cached, 0), 0)
    for name in LONG_LIFETIMES:
        if name in values:
            parts[name] = min(values[name], write)
            write -= parts[name]
    if reasoning is not None:
        parts["reasoning"] = reasoning
    return parts


@lru_cache(4096)
def _is_embedding(model: str, provider: str) -> bool:
    return provider in ("voyageai", "jina") or bool(re.search(r"embed|rerank|voyage|\bbge-|\be5-", model.lower()))
