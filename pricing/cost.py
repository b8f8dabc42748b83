"""The arithmetic of a receipt."""

from msgspec import Struct, structs

from pricing.book import PriceBook
from pricing.card import Card
from pricing.items import ITEMS, SIZED_REQUESTS, UNCACHED
from pricing.money import MAX_REQUEST_USD, TICKS_PER_USD
from pricing.usage import Terms, Usage

PricedItem = tuple[str, int, int, int]  # item, quantity, amount in ticks, index of its card
_GROUNDING = ("web_search", "maps_search")


class Cost(Struct, gc=False):
    cards: list[Card]  # the call's own first, then those that sub-calls need
    lines: list[PricedItem] = []
    total: int = 0  # ticks
    saved: int = 0  # ticks, against the same input with no cache
    assumed: bool = False  # a rate that was used is not on any list
    partial: bool = False  # a fee has no rate, and is left out


def price(book: PriceBook, terms: Terms, timestamp: int, usages: list[Usage], size: int | None = None) -> Cost | None:
    """Prices each sub-call alone, or returns `None` if one has no price. `size` overrides the long-context choice."""
    cost = Cost([])
    for usage in usages:
        mean_input = usage.input // usage.calls if usage.calls else 0
        band = mean_input if size is None else size
        call_terms = _terms_of(usage, terms) if usage.model or usage.parts else terms
        card = book.card(call_terms, timestamp, band)
        if card and card.long_output_from and (usage.output or 0) >= card.long_output_from * max(usage.calls, 1):
            call_terms = structs.replace(call_terms, long_output=True)
            card = book.card(call_terms, timestamp, band)
        if card is None or not _add_lines(cost, card, usage):
            return None
        if usage.calls != 1:
            shortest, longest = (book.card(call_terms, timestamp, tokens) for tokens in (0, usage.input))
            cost.assumed |= shortest is not longest  # any of the summed calls may be on either side of a threshold
    if (cost.partial and not cost.lines) or cost.total > MAX_REQUEST_USD * TICKS_PER_USD:
        return None
    return cost


def _terms_of(usage: Usage, terms: Terms) -> Terms:
    if usage.model:
        return structs.replace(terms, model=usage.model)
    if terms.provider == "perplexity" and not usage.parts.keys().isdisjoint(SIZED_REQUESTS):
        # `perplexity/sonar` is LiteLLM's name for `sonar`, and also a model of the Agent API, which has no such fee.
        return structs.replace(terms, model=terms.model.removeprefix("perplexity/"))
    return terms


def _add_lines(cost: Cost, card: Card, usage: Usage) -> bool:
    """Adds one sub-call to the cost. Returns False if some of its tokens have no rate."""
    if card not in cost.cards:
        cost.cards.append(card)
    index, rates = cost.cards.index(card), card.rates
    for item, quantity in _quantities(card, usage).items():
        if not quantity:
            continue
        if item not in rates:
            if ITEMS[item].bucket:
                return False
            cost.partial = True
            continue
        amount = card.amount(item, quantity)
        cost.lines.append((item, quantity, amount, index))
        cost.total += amount
        if item in card.assumed:
            cost.assumed = True
        if uncached := UNCACHED.get(item):
            if uncached not in rates:
                uncached = "uncached_input"
            if uncached in rates:
                cost.saved += card.amount(uncached, quantity) - amount
    return True


def _quantities(card: Card, usage: Usage) -> dict[str, int]:
    """The buckets, with each slice that has a rate of its own taken out of its bucket."""
    quantities = {
        "uncached_input": usage.uncached_input or 0,
        "cache_read": usage.cache_read or 0,
        "cache_write": usage.cache_write or 0,
        "output": usage.output or 0,
    }
    if "uncached_input" not in card.rates and ("audio_seconds" in usage.parts or "search_unit" in card.rates):
        quantities = dict.fromkeys(quantities, 0)  # what is billed by time or by the query reports tokens too
    for item, count in usage.parts.items():
        if not (bucket := ITEMS[item].bucket):
            quantities[item] = min(count, 1) if item in _GROUNDING and card.search_per_prompt else count
        elif item in card.rates:
            quantities[item] = min(count, quantities[bucket])
            quantities[bucket] -= quantities[item]
    if usage.parts.get("audio_seconds") and usage.parts.get("input_audio"):
        _count_audio_once(card, quantities, usage.parts["input_audio"])
    if "request" in card.rates or "search_unit" in card.rates or usage.parts:
        _count_fees_per_call(card, quantities, max(usage.calls, 1))
    return quantities


def _count_audio_once(card: Card, quantities: dict[str, int], audio_tokens: int) -> None:
    """Audio that is reported both as time and as tokens is billed in the unit that the list states."""
    by_token = "input_audio" in card.rates and "input_audio" not in card.assumed
    if by_token or "audio_seconds" not in card.rates:
        del quantities["audio_seconds"]
    elif quantities.pop("input_audio", None) is None:
        quantities["uncached_input"] = max(quantities["uncached_input"] - audio_tokens, 0)


def _count_fees_per_call(card: Card, quantities: dict[str, int], calls: int) -> None:
    if "search_unit" in card.rates and not quantities.get("search_unit"):
        quantities["search_unit"] = calls
    # An operator's flat fee outranks the list's fees by size.
    flat = "request" in card.rates and "request" not in card.assumed
    for item in SIZED_REQUESTS:
        if item in quantities and (item not in card.rates or (flat and item in card.assumed)):
            del quantities[item]
        calls -= quantities.get(item, 0)
    if "request" in card.rates:
        quantities["request"] = max(calls, 0)
