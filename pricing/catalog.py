"""Finds a provider or model in genai-prices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import genai_prices
from genai_prices import data_snapshot
from genai_prices.types import ClauseAnd, ClauseEquals, ClauseOr, ClauseRegex, MatchLogic, ModelInfo, Provider

from pricing import names
from pricing.listing import Listing
from pricing.notes import Origin

# Makers that the catalog's own patterns do not recognise from a model's name.
_MAKERS = {
    "openai": r"text-embedding-|ft:|chatgpt-|codex-|computer-use|dall-e|omni-moderation",
    "aws": r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|deepseek|qwen)\.|[a-z-]+\.openai\.|arn:aws",
    "cohere": r"embed-|rerank-",
    "perplexity": r"sonar",
    "zai": r"glm-",
}
_PASSED_THROUGH = ("openai", "anthropic", "google", "x-ai")


@dataclass(eq=False)
class Catalog:
    providers: dict[str, Provider]
    origin: Origin

    def provider_at(self, url: str) -> str | None:
        # Patterns that stop at the host must not match a longer one, such as api.openai.com.example.org.
        for provider in self.providers.values():
            found = re.match(provider.api_pattern, url)
            if found and (found[0].endswith(("/", ".")) or url[found.end() : found.end() + 1] in "/:"):
                return provider.id
        return None

    def maker_of(self, model: str) -> str | None:
        """Who bills a model when no provider is given: Groq for `groq/llama-3` if Groq lists it, else its maker."""
        prefix = names.provider_id(re.split("[/:]", model, maxsplit=1)[0])
        if prefix in self.providers and (listing := self.find(prefix, model)) and not listing.borrowed:
            return prefix
        return next(self._makers(model), None)

    def _makers(self, model: str) -> Iterator[str]:
        for name in names.spellings(model):
            yield from (maker for maker, pattern in _MAKERS.items() if re.match(pattern, name))
            yield from (p.id for p in self.providers.values() if p.model_match and p.model_match.is_match(name))

    def find(self, provider: str, model: str) -> Listing | None:
        """The model on its biller's own list, or else on its maker's."""
        own = self.providers.get(provider)
        lists = [provider, *(own.fallback_model_providers or ())] if own else []
        makers = list(self._makers(model))
        # OpenRouter passes these makers' prices through, and their own lists have the fuller history.
        first = [maker for maker in makers[:1] if maker in _PASSED_THROUGH] if provider == "openrouter" else []
        for owner in dict.fromkeys([*first, *lists, *makers]):
            if owner in self.providers and (found := _find(self.providers[owner], model)):
                borrowed = own is not None and owner not in lists and provider != "openrouter"
                return Listing(self.providers[owner], found, self.origin, borrowed)
        return None


@cache
def bundled() -> Catalog:
    providers = data_snapshot.get_snapshot().providers
    origin = Origin.of("bundled_catalog", version=genai_prices.__version__)
    return Catalog({provider.id: provider for provider in providers}, origin)


def _find(provider: Provider, model: str) -> ModelInfo | None:
    for name in names.spellings(model):
        dashed = name.replace(".", "-") if name.startswith("claude-") else name
        for spelling in dict.fromkeys([name, re.sub(r"-(20\d\d)(\d\d)(\d\d)$", r"-\1-\2-\3", dashed)]):
            for entry in provider.models:
                if entry.match.is_match(spelling) and _is_named(entry, spelling):
                    return entry
    return None


def _is_named(entry: ModelInfo, name: str) -> bool:
    """Whether the name really is this model's.

    The catalog matches by prefix and substring, so without this `gemini-3.8-flash-foo` would get Flash's price.
    """
    known = {names.core(entry.id)}
    for clause in clauses(entry.match):
        if isinstance(clause, ClauseEquals | ClauseRegex):
            whole = isinstance(clause, ClauseEquals) or clause.regex.endswith("$")
            if whole and clause.is_match(name):
                return True
        else:
            known.update(map(names.core, vars(clause).values()))
    return names.core(name) in known


def clauses(match: MatchLogic) -> Iterator[MatchLogic]:
    if isinstance(match, ClauseOr | ClauseAnd):
        for clause in match.or_ if isinstance(match, ClauseOr) else match.and_:
            yield from clauses(clause)
    else:
        yield match
