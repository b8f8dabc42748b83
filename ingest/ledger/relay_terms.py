"""Prices a call by a relay's own terms, and says why the relay charged something else.

A call should cost its list price times a multiplier: the operator's, or else the one in the relay's log.
"""

from collections import Counter
from decimal import Decimal
from functools import cached_property, lru_cache

from msgspec import json, structs

from ingest.calls.relay_row import RelayRow, by_ratio
from pricing import causes
from pricing.book import PriceBook
from pricing.card import Card
from pricing.cost import Cost, price
from pricing.money import close, plain, to_ticks
from pricing.notes import Modifier, Origin
from pricing.usage import STANDARD, Terms, Usage

_ONE = Decimal(1)
_SAME_RATE = Decimal("0.01")


class RelayCall:
    """One call, with the row that charged for it. `charged` is what the user was told, where that is known."""

    def __init__(self, book: PriceBook, terms: Terms, timestamp: int, charged: list[Usage], row: RelayRow) -> None:
        self.book, self.terms, self.timestamp, self.charged, self.row = book, terms, timestamp, charged, row
        self.base = book.card(structs.replace(terms, service_tier=STANDARD), timestamp, 0)

    def price(self) -> Cost | None:
        if self.row.price_per_call is not None:
            return self._price_per_call(self.row.price_per_call)
        cost = price(self.book, self.terms, self.timestamp, self.charged)
        if cost is None or self.logged_multiplier == 1 or self._operator_set_terms:
            return cost
        return self._multiplied(cost, self.logged_multiplier)

    @cached_property
    def logged_multiplier(self) -> Decimal:
        """A relay may give its discount as a group ratio, as a model ratio below list, or as both."""
        multiplier = _ONE if self.row.multiplier is None else self.row.multiplier
        stated, listed = self.row.rates(), _list_rates(self.base)
        shares = [
            stated[item] / listed[item]
            for item in ("uncached_input", "output")
            if stated.get(item) and listed.get(item)
        ]
        if shares and max(shares) < 1 - _SAME_RATE - self._rounding_of(self.row.model_ratio):
            return round(multiplier * max(shares), 6)
        return multiplier

    def hour_writes(self) -> int:
        """sub2api's export gives no lifetime, but its cost shows how many tokens it wrote for an hour."""
        cost = price(self.book, self.terms, self.timestamp, self.charged)
        if self.row.original_cost is None or cost is None or not cost.cards[0].factor:
            return 0
        rates, writes = _list_rates(cost.cards[0]), sum(usage.cache_write or 0 for usage in self.charged)
        premium = to_ticks(rates.get("cache_write_1h", Decimal(0)) - rates.get("cache_write", Decimal(0)))
        if premium <= 0:
            return 0
        above = to_ticks(self.row.original_cost) - round(cost.total / cost.cards[0].factor)
        plain_rate = rates.get("uncached_input", Decimal(0))
        reads = sum(usage.cache_read or 0 for usage in self.charged)
        reads_as_input = to_ticks(reads * (plain_rate - rates.get("cache_read", plain_rate)))
        if abs(above - reads_as_input - writes * premium) <= self.row.rounding:  # that fault must not hide the lifetime
            return writes
        if abs(above - reads_as_input) <= self.row.rounding:
            return 0
        tokens = round(above / premium)
        return tokens if 0 < tokens <= writes and abs(above - tokens * premium) <= self.row.rounding else 0

    def cause(self, cost: Cost, billed: int, *, failed: bool) -> str:
        """`cost` holds the stored total and saving, and `billed` is the sum of the call's rows."""
        row = self.row
        if self._agrees(billed, cost.total):
            return causes.AGREES
        if billed < cost.total:
            return causes.BELOW_TERMS
        if failed:
            return causes.FAILED_CALL
        if billed > row.charge > 0:
            return causes.CHARGED_TWICE
        if row.price_per_call is not None:  # a picture or a video has further multipliers that the log leaves out
            return causes.OTHER if row.tokens.output else causes.UNPRICED
        if self._has_other_multiplier:
            billed = round(billed * self._multiplier / self.logged_multiplier)
            if self._agrees(billed, cost.total):
                return causes.OTHER_MULTIPLIER
        if not self._multiplier:
            return causes.OTHER
        return self._stated_cause(cost, billed) or self._likely_cause(cost, billed)

    @property
    def _has_own_price(self) -> bool:
        """An operator's price for one provider is what they pay there, so no multiplier applies to it."""
        return bool(self.base and self.base.source == "operator" and self.base.provider)

    @property
    def _operator_set_terms(self) -> bool:
        modifiers = self.base.modifiers if self.base else []
        return self._has_own_price or any(modifier.code == "operator_factor" for modifier in modifiers)

    @property
    def _multiplier(self) -> Decimal:
        return self.base.factor if self.base and self._operator_set_terms else self.logged_multiplier

    @property
    def _has_other_multiplier(self) -> bool:
        stated = bool(self.row.multiplier) and not self._has_own_price
        return stated and self.logged_multiplier not in (0, self._multiplier)

    def _rounding_of(self, ratio: Decimal | None) -> Decimal:
        """As a share of the ratio."""
        return self.row.ratio_rounding / ratio if ratio else Decimal(0)

    def _agrees(self, billed: int, expected: int) -> bool:
        row = self.row
        share = self._rounding_of(row.multiplier)
        if share and row.price_per_call is None and self.logged_multiplier != row.multiplier:
            share += self._rounding_of(row.model_ratio)
        return close(billed, expected) or abs(billed - expected) <= row.rounding + expected * share

    def _price_per_call(self, dollars: Decimal) -> Cost:
        card = Card(
            source="relay",
            origin=Origin("relay_log"),
            provider=self.terms.provider,
            model=self.row.model,
            service_tier=STANDARD,
            rates={"request": dollars.normalize()},
        )
        amount = card.amount("request", 1)
        cost = Cost([card], [("request", 1, amount, 0)], amount)
        return cost if self.row.multiplier in (None, 1) else self._multiplied(cost, self.row.multiplier)

    def _multiplied(self, cost: Cost, multiplier: Decimal) -> Cost:
        cards = [_card_times(card.text, multiplier, self.terms.provider) for card in cost.cards]
        lines = [(item, count, cards[index].amount(item, count), index) for item, count, _, index in cost.lines]
        total = sum(amount for _, _, amount, _ in lines)
        return structs.replace(cost, cards=cards, lines=lines, total=total, saved=round(cost.saved * multiplier))

    def _stated_cause(self, cost: Cost, billed: int) -> str:
        """The dearest fault that the row itself shows, if its faults make up most of an overcharge."""
        faults = self._excess_by_rate()
        faults[causes.HIGHER_COUNTS] = self._excess_by_counts(cost)
        faults = +faults
        if billed <= cost.total or faults.total() * 2 < billed - cost.total:
            return ""
        return max(sorted(faults), key=faults.__getitem__)

    def _excess_by_counts(self, cost: Cost) -> int:
        logged = self.row.tokens
        told_input = sum(usage.input for usage in self.charged)
        told_output = sum(usage.output or 0 for usage in self.charged)
        told_writes = sum(usage.cache_write or 0 for usage in self.charged)
        if (
            logged.input <= told_input
            and (logged.output or 0) <= told_output
            and (logged.cache_write or 0) <= told_writes
        ):
            return 0
        as_logged = price(self.book, self.terms, self.timestamp, [logged])
        return round(as_logged.total / self._to_book) - cost.total if as_logged else 0

    def _excess_by_rate(self) -> Counter[str]:
        """What the row's ratios charge above the list's rates, in ticks for each cause."""
        excess: Counter[str] = Counter()
        stated, tokens = self.row.rates(), self.row.tokens
        listed = _list_rates(self.book.card(self.terms, self.timestamp, tokens.input))
        if not (stated and listed and self.logged_multiplier) or self._has_own_price:
            return excess
        discount = self.logged_multiplier / (self.row.multiplier or 1)  # the part that is in the model ratio
        for item, quantity in by_ratio(tokens).items():
            if item in stated and item in listed:
                above = (stated[item] / discount - listed[item]) * self._multiplier
                excess[self._cause_of_rate(item, listed)] += to_ticks(quantity * above)
        return excess

    def _cause_of_rate(self, item: str, listed: dict[str, Decimal]) -> str:
        ratio, input_rate = self.row.ratios.get(item, _ONE), listed.get("uncached_input", Decimal(0))
        if item == "cache_read" and ratio >= 1 and listed[item] < input_rate:
            return causes.AS_UNCACHED
        if item == "cache_write" and ratio * input_rate == listed.get("cache_write_1h") != listed[item]:
            return causes.OTHER_LIFETIME
        return causes.ABOVE_LIST

    @property
    def _to_book(self) -> Decimal:
        """Turns this call's amounts into the price book's, which knows the operator's multiplier and not the log's."""
        return _ONE if self._operator_set_terms else 1 / self.logged_multiplier

    def _likely_cause(self, cost: Cost, billed: int) -> str:
        """Tries other ways to price the call, as for any bill."""
        row, scale = self.row, self._to_book
        in_book = Cost([], total=round(cost.total * scale), saved=round(cost.saved * scale))
        cause = causes.cause(self.book, self.terms, self.timestamp, self.charged, in_book, round(billed * scale))
        if cause != causes.OTHER:
            return cause
        if self._agrees(billed, cost.total + cost.saved):
            return causes.AS_UNCACHED
        if row.has_extras:
            return causes.UNPRICED
        if row.original_cost and billed > cost.total and close(billed, to_ticks(row.original_cost * self._multiplier)):
            return causes.ABOVE_LIST
        return causes.OTHER


def _list_rates(card: Card | None) -> dict[str, Decimal]:
    """Without the operator's multiplier."""
    if not (card and (factor := card.factor)):
        return {}
    return card.rates if factor == 1 else {item: rate / factor for item, rate in card.rates.items()}


@lru_cache(1024)
def _card_times(text: str, multiplier: Decimal, provider: str) -> Card:
    reason = Modifier.of("relay_multiplier", factor=plain(multiplier), provider=provider)
    return json.decode(text, type=Card).times(multiplier, reason)
