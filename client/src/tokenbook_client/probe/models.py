"""What a model's name says about its cache."""

import re

HIGHEST_MINIMUM = 4096  # tokens. No known model needs a longer prompt to cache it.


def is_claude(model: str) -> bool:
    """Claude caches only what a request marks."""
    return bool(re.search(r"claude|opus|sonnet|haiku|fable|mythos", model, re.IGNORECASE))


def is_openai(model: str) -> bool:
    """Of the models that have a cache: from GPT-4o on."""
    return bool(re.search(r"(^|[./:])(gpt-(4o|4\.[1-9]|[5-9])|o[1-9](-|$)|codex)", model, re.IGNORECASE))


def always_counts_cache(model: str) -> bool:
    """Others may leave their cache counts out when those are 0."""
    return is_claude(model) or is_openai(model) or "deepseek" in model.lower()


def calls_to_warm(model: str) -> int:
    """DeepSeek stores a shared start only once it has seen two prompts with it."""
    return 2 if "deepseek" in model.lower() else 1
