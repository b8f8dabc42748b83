"""Finds a model's price at a biller, in genai-prices and in LiteLLM's list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cache

import genai_prices
from genai_prices import data_snapshot
from genai_prices.types import Provider

from pricing import comparison, genai_names, names, regions
from pricing.genai_listing import GenaiListing, SecondOpinion
from pricing.listing import Listing
from pricing.litellm_list import index
from pricing.litellm_list.index import Index, Match
from pricing.litellm_listing import History, LiteLLMListing
from pricing.notes import Assumption, Origin
from pricing.times import utc_midnight

# Makers that the catalog's own patterns do not recognise from a model's name.
_MAKERS = {
    "openai": r"text-embedding-|ft:|chatgpt-|codex-|computer-use|dall-e|omni-moderation",
    "aws": r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|deepseek|qwen)\.|[a-z-]+\.openai\.|arn:aws",
    "cohere": r"embed-|rerank-",
    "perplexity": r"sonar",
    "zai": r"glm-",
    "dashscope": r"qwen|qwq|qvq",
    "volcengine": r"doubao-",
}
# Gateways, and clouds that resell these makers' models, charge the maker's price. Other models have the host's own.
_PASSED_THROUGH = ("openai", "anthropic", "google", "x-ai")
_RESOLD_AT_LIST_PRICE = ("openai", "anthropic")
_GATEWAYS = ("openrouter", "vercel_ai_gateway")
# Neither list has their prices, but they are no relays: most run a model on the operator's own machine.
_UNLISTED = ("byteplus", "ollama", "ollama_chat", "vllm", "hosted_vllm", "lm_studio", "lmstudio", "llama.cpp", "sglang")
_BUNDLED = Origin.of("bundled_catalog", version=genai_prices.__version__)


@dataclass(eq=False)
class Catalog:
    providers: dict[str, Provider]  # of genai-prices
    litellm: Index
    origin: Origin = field(default_factory=lambda: _BUNDLED)
    fetched: set[int] = field(default_factory=set)  # the `id` of each model that came with an update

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
        listing = self._on_list_of(names.biller(prefix), model)
        if (listing and not listing.doubt) or (prefix in _GATEWAYS and self.find(prefix, model)):
            return prefix
        return next(self._makers(model), None)

    def find(self, provider: str, model: str, region: str = "") -> Listing | None:
        """The model on its biller's own list, or else on its maker's."""
        biller = names.biller(provider)
        for owner in self._owners(biller, model):
            listing = self._on_list_of(owner, model, region if owner == biller else "")
            if listing and listing.has_rates:
                has_own_prices = biller in self.providers or biller in self.litellm or biller in _UNLISTED
                if owner != biller and has_own_prices and biller not in _GATEWAYS:
                    listing.doubt = Assumption.of("maker_rate", provider=provider)
                elif not listing.doubt and (place := _unlisted_place(listing, biller, model, region)):
                    listing.doubt = Assumption.of("other_region", region=place)
                return listing
        return None

    def priced_apart(self, provider: str, model: str, plainer: str) -> bool:
        """Whether genai-prices takes two spellings for different models, as it does a snapshot with its own price."""
        biller = names.biller(provider)
        first, second = (
            next(filter(None, (self._in_genai(owner, name) for owner in self._owners(biller, name))), None)
            for name in (model, plainer)
        )
        return bool(first and second and first.entry is not second.entry)

    def _owners(self, biller: str, model: str) -> list[str]:
        """Whose lists may price the call, the best first."""
        makers = list(self._makers(model))
        # The makers' own lists have the fuller history.
        first = [maker for maker in makers[:1] if maker in _PASSED_THROUGH] if biller in _GATEWAYS else []
        return list(dict.fromkeys([*first, biller, *makers]))

    def _makers(self, model: str) -> Iterator[str]:
        for name in names.spellings(model):
            yield from (maker for maker, pattern in _MAKERS.items() if re.match(pattern, name))
            yield from (p.id for p in self.providers.values() if p.model_match and p.model_match.is_match(name))

    def _in_genai(self, biller: str, model: str) -> GenaiListing | None:
        if not (own := self.providers.get(biller)):
            return None
        for owner in (biller, *(own.fallback_model_providers or ())):
            if owner in self.providers and (entry := genai_names.find(self.providers[owner], model)):
                origin = self.origin if id(entry) in self.fetched else _BUNDLED
                listing = GenaiListing.of(self.providers[owner], entry, origin)
                if owner not in (biller, *_RESOLD_AT_LIST_PRICE):
                    listing.doubt = Assumption.of("maker_rate", provider=biller)
                return listing
        return None

    def _in_litellm(self, biller: str, model: str, region: str, genai: GenaiListing | None) -> Match | None:
        """The closest entry, but for those that genai-prices shows to be of something else."""
        for match in self.litellm.matches(biller, model, region):
            if not genai:
                return match
            if (plainer := self._in_genai(biller, match.spelling)) and plainer.entry is not genai.entry:
                continue
            if not index.is_other_product(match.label, region) or genai.agrees(match.entry, self.litellm.day):
                return match
        return None

    def _on_list_of(self, biller: str, model: str, region: str = "") -> Listing | None:
        """Chooses between the lists. genai-prices has dates, so it stands unless LiteLLM is closer to the call."""
        genai, taken = self._in_genai(biller, model), self.litellm.day
        if not (match := self._in_litellm(biller, model, region, genai)):
            return genai
        if not genai or genai.doubt or not genai.standard(utc_midnight(taken)):
            return self._listing(biller, match, genai)
        history = self._history(biller, genai, match)
        if match.regional and not genai.agrees(match.entry, taken):
            plain = self._in_litellm(biller, regions.without_place(match.name), "", None)
            history = (plain and self._history(biller, genai, plain)) or history or History(taken, date.max)
            return self._listing(biller, match, genai, history)
        agrees_or_is_outdated = bool(history and history.until == date.max)
        # LiteLLM takes a plain Bedrock id for the global one. Called in a known region, it is not.
        settled = genai.gaps.outranks_litellm or bool(region and genai.gaps.same_in_every_region)
        disputes = not (agrees_or_is_outdated or settled)
        if disputes and _is_indirect(genai, biller, match.spelling, region):
            return self._listing(biller, match, genai, history)
        genai.second, genai.regional = SecondOpinion(match.entry, taken, disputes), match.regional
        return genai

    def _history(self, biller: str, genai: GenaiListing, match: Match) -> History | None:
        """Places LiteLLM's price in the dated history, if it is a price that the model had."""
        if not (day := genai.day_of_agreement(match.entry, self.litellm.day)):
            return None
        if genai.provider != biller and day != self.litellm.day:
            # Where LiteLLM has the maker's new price and the reseller's old one, the reseller has not followed.
            makers = self._in_litellm(genai.provider, match.spelling, "", None)
            if makers and not comparison.agree(makers.entry.rates(date.max), match.entry.rates(date.max)):
                return History(day, until=day)
        return History(day, until=date.max)

    def _listing(
        self, biller: str, match: Match, overrules: GenaiListing | None, history: History | None = None
    ) -> LiteLLMListing:
        known = self.providers.get(biller)
        return LiteLLMListing(
            provider=biller,
            provider_name=known.name if known else biller,
            model=match.name,
            url=match.url,
            origin=match.origin,
            entry=match.entry,
            regional=match.regional,
            overrules=overrules,
            history=history,
        )


def _is_indirect(genai: GenaiListing, biller: str, name: str, region: str) -> bool:
    """Whether genai-prices has only a related price: the maker's, the Gemini API's, or another snapshot's."""
    if genai.provider != biller or region.startswith(regions.VERTEX) or name.endswith("-latest"):
        return True
    return not (genai.gaps.same_in_every_region or genai_names.is_exact(genai.entry, name))


def _unlisted_place(listing: Listing, biller: str, model: str, region: str) -> str:
    """The call's region, if it may have a price of its own that the listing is not."""
    place = regions.priced_apart(biller, model, region)
    if listing.regional or place in listing.region_factors():
        return ""
    if listing.gaps.same_in_every_region and not place.startswith(("us-gov", "claude_platform")):
        return ""
    return place


@cache
def bundled() -> Catalog:
    providers = data_snapshot.get_snapshot().providers
    return Catalog({provider.id: provider for provider in providers}, index.bundled())
