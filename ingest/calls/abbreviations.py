"""Shortens the JSON that each request stores, most of which is the same few names.

`{"input_tokens":7}` is stored with two characters in place of `"input_tokens":`. The first is a control character,
which JSON never holds, so plain JSON reads as itself. Values stay as they are, and can be searched for.
"""

import re
from itertools import product
from string import ascii_letters

# A name's code is its place in its list, and is stored. So add a name only at the end, and never remove one.
_ITEMS = ("uncached_input", "cache_read", "cache_write", "cache_write_1h", "output")
_KEYS = """
    uncached_input cache_read cache_write output request_id response_id provider provider_named region service_tier
    asked_tier usage format status streamed undated billed_cost upstream source keys call_id timestamp model
    latency_ms session_id fingerprint

    input_tokens output_tokens total_tokens cache_creation_input_tokens cache_read_input_tokens cache_creation
    ephemeral_5m_input_tokens ephemeral_1h_input_tokens server_tool_use web_search_requests web_fetch_requests
    inference_geo iterations

    prompt_tokens completion_tokens prompt_tokens_details completion_tokens_details input_tokens_details
    output_tokens_details cached_tokens cache_write_tokens reasoning_tokens audio_tokens text_tokens image_tokens
    accepted_prediction_tokens rejected_prediction_tokens prompt_cache_hit_tokens prompt_cache_miss_tokens
    cached_input_tokens reasoning_output_tokens cost is_byok cost_details upstream_inference_cost
    upstream_inference_prompt_cost upstream_inference_completions_cost

    promptTokenCount cachedContentTokenCount candidatesTokenCount thoughtsTokenCount totalTokenCount
    promptTokensDetails cacheTokensDetails candidatesTokensDetails modality tokenCount trafficType

    inputTokens outputTokens totalTokens cacheReadInputTokens cacheWriteInputTokens cachedInputTokens reasoningTokens
    inputTokenDetails outputTokenDetails noCacheTokens cacheReadTokens cacheWriteTokens textTokens

    gen_ai.usage.input_tokens gen_ai.usage.output_tokens gen_ai.usage.total_tokens gen_ai.usage.prompt_tokens
    gen_ai.usage.completion_tokens gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_creation.input_tokens
    llm.token_count.prompt llm.token_count.completion llm.token_count.total llm.token_count.prompt_details.cache_read
    llm.token_count.prompt_details.cache_write llm.token_count.completion_details.reasoning
""".split()  # noqa: SIM905


_ITEM_CODES = {f'["{item}",': f"\1{letter}" for item, letter in zip(_ITEMS, ascii_letters, strict=False)}
_KEY_CODES = {
    f'"{key}":': mark + letter
    for key, (mark, letter) in zip(_KEYS, product("\2\3\4\5\6\7", ascii_letters), strict=False)
}
_PHRASES = {code: phrase for phrase, code in (_ITEM_CODES | _KEY_CODES).items()}
_split_at_keys = re.compile(r'("[^"]++":)').split
_split_at_codes = re.compile("([\1-\7].)").split


def abbreviate_keys(json_text: str) -> str:
    return _joined(_split_at_keys(json_text), _KEY_CODES)


def abbreviate_items(json_text: str) -> str:
    """For cost lines, each an array that starts with its item."""
    for phrase, code in _ITEM_CODES.items():
        json_text = json_text.replace(phrase, code)
    return json_text


def expand(stored: str) -> str:
    """The JSON again, exactly."""
    return _joined(_split_at_codes(stored), _PHRASES)


def _joined(parts: list[str], replacements: dict[str, str]) -> str:
    """Each part is replaced, if it has a replacement."""
    return "".join(map(replacements.get, parts, parts))
