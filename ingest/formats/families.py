"""The shapes of usage objects, and how the counts in each one overlap."""

from collections import defaultdict
from typing import Any, NamedTuple


class Family(NamedTuple):
    """A shape of usage object: how to recognize it, and how to read it. Names in a string are separated by spaces.

    For a prompt of 1,000 tokens with 900 cached, OpenAI reports an input of 1,000 and Anthropic an input of 100.
    So Anthropic's family has `input_excludes_cache`.
    """

    name: str
    inputs: str  # its names for the input count
    telltale_keys: str = ""  # it has at least one of these; given when other families share the input's name
    providers: str = ""  # the providers that always use it, with or without a telltale key
    input_excludes_cache: bool = False
    output_excludes_reasoning: bool = False
    omits_zero_read: bool = False  # so a missing cache read means 0, and not "unknown"
    omits_zero_output: bool = False
    total_adds_up: bool = True  # its total is the sum of all tokens, so it can check the other counts
    relays_cost: bool = False  # `cost` here is a biller's charge, and not a tool's estimate
    reads_cache: bool = True
    drops_lifetime: bool = False  # it may report a cache write without the lifetime that the provider gave
    run_total: bool = False  # it sums an unknown number of calls
    sums_alike: bool = False  # its SDK also gives the total of a run in this shape
    no_cost: str = ""  # fields that do not bear on cost here, although they may elsewhere


_CHAT = "prompt_tokens promptTokens"
_COHERE = "billed_units.input_tokens billedUnits.inputTokens tokens.input_tokens tokens.inputTokens"
_PYDANTIC = "cache_read_tokens cache_write_tokens request_tokens details"
_GEMINI = "promptTokenCount prompt_token_count"
_OTEL = """
    gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens gen_ai.usage.partial.input_tokens llm.token_count.prompt
    llm.usage.prompt_tokens"""
_DOTNET = "totalTokenCount cachedInputTokenCount additionalCounts inputTokenDetails"

# The first that fits is chosen.
FAMILIES = [
    Family("tokenbook", "uncached_input", input_excludes_cache=True, total_adds_up=False),
    # Cohere's cached_tokens also counts tokens that it never bills.
    Family("cohere", _COHERE, omits_zero_output=True, reads_cache=False),
    Family(
        "xai_grpc",
        _CHAT,
        "prompt_text_tokens cached_prompt_text_tokens promptTextTokens",
        output_excludes_reasoning=True,
        omits_zero_read=True,
        omits_zero_output=True,
    ),
    Family("crewai", "prompt_tokens input_tokens prompt_token_count", "cached_prompt_tokens", drops_lifetime=True),
    Family(
        "livekit", "prompt_tokens input_tokens", "prompt_cached_tokens ttft", drops_lifetime=True, no_cost="duration"
    ),
    Family("livekit_summary", "input_tokens", "input_cached_tokens", drops_lifetime=True, run_total=True),
    Family("livekit_summary", "llm_prompt_tokens", drops_lifetime=True, run_total=True),
    Family(
        "gemini_cli",
        "input prompt input_tokens input_token_count",
        "cached thoughts cached_content_token_count thoughts_token_count",
        output_excludes_reasoning=True,
    ),
    Family("xai_chat", _CHAT, providers="x-ai", output_excludes_reasoning=True),
    Family(
        "perplexity", _CHAT, "citation_tokens num_search_queries", output_excludes_reasoning=True, total_adds_up=False
    ),
    Family("groq", _CHAT, "queue_time", "groq", omits_zero_read=True),
    Family("step", _CHAT, providers="stepfun", omits_zero_read=True),
    Family("openai_chat", _CHAT, relays_cost=True),
    Family("openai_responses", "input_tokens", "input_tokens_details prompt_tokens_details", relays_cost=True),
    Family("langchain", "input_tokens", "input_token_details"),
    Family("claude_code", "input_tokens", "cache_creation_tokens", input_excludes_cache=True, drops_lifetime=True),
    Family("pydantic_ai", "input_tokens request_tokens", _PYDANTIC),
    Family("codex", "input_tokens", "cached_input_tokens"),
    Family(
        "anthropic",
        "input_tokens",
        "cache_read_input_tokens cache_creation_input_tokens",
        input_excludes_cache=True,
        relays_cost=True,
    ),
    Family("inclusive", "input_tokens", "cached_tokens"),
    Family("anthropic", "input_tokens", input_excludes_cache=True, relays_cost=True),
    Family("vercel", "inputTokens inputTokens.total", "inputTokenDetails", drops_lifetime=True, sums_alike=True),
    Family("vercel", "inputTokens.total", drops_lifetime=True),
    Family("inclusive", "inputTokens", "cachedTokens inputTokensDetails"),
    Family("vercel_v5", "inputTokens", "cachedInputTokens", drops_lifetime=True, sums_alike=True),
    Family("dotnet", "inputTokenCount", _DOTNET, drops_lifetime=True),
    Family("bedrock", "inputTokens inputTokenCount", input_excludes_cache=True),
    Family("bedrock_invoke", _GEMINI, "generation_token_count", input_excludes_cache=True),
    Family("gemini", _GEMINI, output_excludes_reasoning=True, omits_zero_read=True, omits_zero_output=True),
    Family(
        "gemini_interactions",
        "total_input_tokens totalInputTokens",
        output_excludes_reasoning=True,
        omits_zero_read=True,
        omits_zero_output=True,
    ),
    Family("adk", _OTEL, "gen_ai.usage.experimental.reasoning_tokens", output_excludes_reasoning=True),
    Family("otel", _OTEL, drops_lifetime=True),
    Family("otel_exclusive", "", input_excludes_cache=True, drops_lifetime=True),  # only ever named
    Family(
        "opencode", "input", "cache", input_excludes_cache=True, output_excludes_reasoning=True, drops_lifetime=True
    ),
    Family("exclusive", "input", input_excludes_cache=True),
    Family("embedding", "inputTextTokenCount token_count tokenCount", omits_zero_output=True),
    Family("ollama", "prompt_eval_count", omits_zero_output=True),
]

UNKNOWN = Family("unknown", "")
_SYNONYMS = {
    "anthropic": "anthropic_messages messages",
    "bedrock": "bedrock_converse converse",
    "gemini": "google vertex",
    "openai_chat": "openai chat litellm openrouter deepseek",
    "openai_responses": "responses openai_agents",
}
BY_NAME = {family.name: family for family in FAMILIES}
BY_NAME |= {synonym: BY_NAME[name] for name, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}


def _index_by_input() -> dict[str, list[tuple[list[str], list[str], Family]]]:
    """For each name of the input count, the families that use it, with their telltale keys and providers."""
    index = defaultdict(list)
    for family in FAMILIES:
        telltale_keys, providers = family.telltale_keys.split(), family.providers.split()
        for path in family.inputs.split():
            index[path].append((telltale_keys, providers, family))
            index[_capitalized(path)].append(([_capitalized(key) for key in telltale_keys], providers, family))
    return dict(index)


def _capitalized(name: str) -> str:
    """As .NET and Go write a field's name."""
    return name[0].upper() + name[1:]


_BY_INPUT = _index_by_input()


def detect(usage: dict[str, Any], input_path: str, provider: str) -> Family:
    """The family of a usage object. `input_tokens` with `input_tokens_details`, say, is OpenAI's Responses API."""
    if "uncached_input" in usage:
        return BY_NAME["tokenbook"]
    for telltale_keys, providers, family in _BY_INPUT.get(input_path, ()):
        if not (telltale_keys or providers) or provider in providers:
            return family
        for key in telltale_keys:
            if usage.get(key) is not None:
                return family
    return UNKNOWN


def for_model(family: Family, model: str, provider: str) -> Family:
    """Adjusts a family whose meaning depends on who answered.

    Version 5 of the Vercel AI SDK passes on each provider's own counts, so Claude's input excludes the cache there,
    and so does the total.
    """
    if family.name != "vercel_v5":
        return family
    if provider in ("anthropic", "aws") or (provider == "google" and "claude" in model):
        return family._replace(input_excludes_cache=True, total_adds_up=False)
    return family
