"""Turns a request's money from its provider's own dollars into USD, and back.

A relay may sell $1 of credit for ¥1. Its calls are priced and audited in credit, and stored in what they really cost,
so that every sum is USD. The figures in credit are kept beside them, since the relay's support knows only those.
"""

from decimal import Decimal
from functools import lru_cache
from typing import Any

from msgspec import Struct, json, structs

from ingest.calls.entry import Entry, pack_lines, unpack_lines
from pricing.book import stored_card
from pricing.card import Card
from pricing.exchange import FACE_VALUE
from pricing.money import multiplied, plain
from pricing.notes import Modifier


class InCredit(Struct, array_like=True):
    """Stored in `Entry.credit`: the entry's `_FIELDS` as they were before conversion."""

    unit_cost: Decimal
    card: int
    lines: str
    cost: int | None
    list_saving: int
    billed_cost: int | None
    billed_in_usd: bool = False  # by a bill in real money, so the charge was never in credit

    @property
    def charge(self) -> int | None:
        if self.billed_in_usd and self.billed_cost is not None:
            return multiplied(self.billed_cost, 1 / self.unit_cost)
        return self.billed_cost


_FIELDS = ("card", "lines", "cost", "list_saving", "billed_cost")
figures_in_credit = json.Decoder(InCredit).decode


def unit_cost_of(entry: Entry) -> Decimal:
    """The USD that each of the provider's dollars is counted at."""
    return figures_in_credit(entry.credit).unit_cost if entry.credit else FACE_VALUE


def unconverted(entry: Entry) -> Entry:
    """Undoes `convert_to_usd`, for costing the entry again."""
    if not entry.credit:
        return entry
    kept = figures_in_credit(entry.credit)
    return structs.replace(entry, credit="", **{name: getattr(kept, name) for name in _FIELDS})


def in_credit(entry: Entry) -> Entry:
    """With its rates, cost and charge as its provider would state them. What posting derives stays in USD."""
    if not entry.credit:
        return entry
    return structs.replace(unconverted(entry), billed_cost=figures_in_credit(entry.credit).charge)


def convert_to_usd(entry: Entry, unit_cost: Decimal, cards: dict[int, Card], *, billed_in_usd: bool) -> None:
    """Changes an entry that is in credit, and adds to `cards` those that it now needs stored."""
    figures = {name: getattr(entry, name) for name in _FIELDS}
    entry.credit = json.encode(InCredit(unit_cost, billed_in_usd=billed_in_usd, **figures)).decode()
    if entry.billed_cost is not None and not billed_in_usd:
        entry.billed_cost = multiplied(entry.billed_cost, unit_cost)
    if entry.cost is None:
        return
    entry.cost, entry.list_saving = multiplied(entry.cost, unit_cost), multiplied(entry.list_saving, unit_cost)
    if not entry.card:  # a refund has a cost, and no rates
        return

    def converted(card_id: int) -> int:
        source = cards.get(card_id) or stored_card(card_id)
        card = _card_in_usd(source.text, unit_cost, entry.provider)
        cards[card.id] = card
        return card.id

    entry.card = converted(entry.card)
    lines: list[list[Any]] = [
        [item, quantity, multiplied(amount, unit_cost), card_id and converted(card_id)]
        for item, quantity, amount, card_id in unpack_lines(entry.lines)
    ]
    if lines:  # the total is rounded once, as the charge is, so that an honest charge still agrees to the tick
        largest = max(lines, key=lambda line: line[2])
        largest[2] += entry.cost - sum(line[2] for line in lines)
    entry.lines = pack_lines(lines)


@lru_cache(1024)
def _card_in_usd(text: str, unit_cost: Decimal, provider: str) -> Card:
    reason = Modifier.of("unit_cost", usd=plain(unit_cost), provider=provider)
    return json.decode(text, type=Card).times(unit_cost, reason)
