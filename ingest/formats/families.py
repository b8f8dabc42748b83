"""The usage shapes, and what each counts beside its totals rather than inside them."""

from typing import Any, NamedTuple


class Family(NamedTuple):
    name: str
    inputs: str  # its names for the input count
    marks: str = ""  # keys of which it has at least one, where the input's name is not enough
    providers: str = ""  # or the providers that always use it
    cache_beside: bool = False
    reasoning_beside: bool = False
    omits_zero_read: bool = False
    omits_zero_output: bool = False
    total_adds_up: bool = True
    relays_cost: bool = False  # `cost` here is a biller's charge, and not a tool's estimate
    reads_cache: bool = True


_CHAT = "prompt_tokens promptTokens"
_COHERE = "billed_units.input_tokens billedUnits.inputTokens tokens.input_tokens tokens.inputTokens"
_PYDANTIC = "cache_read_tokens cache_write_tokens request_tokens details"
_GEMINI = "promptTokenCount prompt_token_count"

# The first that fits is chosen.
FAMILIES = [
    Family("tokenbook", "uncached_input", cache_beside=True, total_adds_up=False),
    # Cohere's cached_tokens also counts tokens that it never bills.
    Family("cohere", _COHERE, omits_zero_output=True, reads_cache=False),
    Family(
        "xai_grpc",
        _CHAT,
        "prompt_text_tokens cached_prompt_text_tokens promptTextTokens",
        reasoning_beside=True,
        omits_zero_read=True,
        omits_zero_output=True,
    ),
    Family("xai_chat", _CHAT, providers="x-ai", reasoning_beside=True),
    Family("perplexity", _CHAT, "citation_tokens num_search_queries", reasoning_beside=True, total_adds_up=False),
    Family("groq", _CHAT, "queue_time", "groq", omits_zero_read=True),
    Family("step", _CHAT, providers="stepfun", omits_zero_read=True),
    Family("openai_chat", _CHAT, relays_cost=True),
    Family("openai_responses", "input_tokens", "input_tokens_details prompt_tokens_details", relays_cost=True),
    Family("langchain", "input_tokens", "input_token_details"),
    Family("claude_code", "input_tokens", "cache_creation_tokens", cache_beside=True),
    Family("pydantic_ai", "input_tokens request_tokens", _PYDANTIC),
    Family("codex", "input_tokens", "cached_input_tokens"),
    Family(
        "anthropic",
        "input_tokens",
        "cache_read_input_tokens cache_creation_input_tokens",
        cache_beside=True,
        relays_cost=True,
    ),
    Family("inclusive", "input_tokens", "cached_tokens"),
    Family("anthropic", "input_tokens", cache_beside=True, relays_cost=True),
    Family("vercel", "inputTokens inputTokens.total", "inputTokenDetails"),
    Family("vercel", "inputTokens.total"),
    Family("inclusive", "inputTokens", "cachedTokens inputTokensDetails"),
    Family("vercel_v5", "inputTokens", "cachedInputTokens"),
    Family("bedrock", "inputTokens inputTokenCount", cache_beside=True),
    Family("bedrock_invoke", _GEMINI, "generation_token_count", cache_beside=True),
    Family("gemini", _GEMINI, reasoning_beside=True, omits_zero_read=True, omits_zero_output=True),
    Family(
        "gemini_interactions",
        "total_input_tokens totalInputTokens",
        reasoning_beside=True,
        omits_zero_read=True,
        omits_zero_output=True,
    ),
    Family("otel", "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens llm.token_count.prompt"),
    Family("opencode", "input", "cache", cache_beside=True, reasoning_beside=True),
    Family("exclusive", "input", cache_beside=True),
    Family("embedding", "inputTextTokenCount token_count tokenCount", omits_zero_output=True),
    Family("ollama", "prompt_eval_count", omits_zero_output=True),
]

UNKNOWN = Family("unknown", "")
BY_NAME = {family.name: family for family in FAMILIES}
BY_NAME |= {
    synonym: BY_NAME[name]
    for name, synonyms in {
        "anthropic": "anthropic_messages messages",
        "bedrock": "bedrock_converse converse",
        "gemini": "google vertex",
        "openai_chat": "openai chat litellm openrouter deepseek",
        "openai_responses": "responses openai_agents",
    }.items()
    for synonym in synonyms.split()
}
_BY_INPUT = {
    path: [(frozenset(f.marks.split()), f.providers.split(), f) for f in FAMILIES if path in f.inputs.split()]
    for family in FAMILIES
    for path in family.inputs.split()
}


def detect(usage: dict[str, Any], input_path: str, provider: str) -> Family:
    if "uncached_input" in usage:
        return BY_NAME["tokenbook"]
    for marks, providers, family in _BY_INPUT.get(input_path, ()):
        if not (marks or providers) or provider in providers:
            return family
        for mark in marks:
            if usage.get(mark) is not None:
                return family
    return UNKNOWN


def for_model(family: Family, model: str, provider: str) -> Family:
    """Version 5 of the Vercel AI SDK passes on each provider's own convention, under a total that ignores it."""
    if family.name == "vercel_v5" and (
        provider in ("anthropic", "aws") or (provider == "google" and "claude" in model)
    ):
        return family._replace(cache_beside=True, total_adds_up=False)
    return family
