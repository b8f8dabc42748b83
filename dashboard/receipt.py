"""Why a request cost what it did. The request page, the API and the support snippet all read it."""

from decimal import Decimal
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from dashboard import words
from dashboard.words.flags import GUESSES
from ingest.calls import flags
from ingest.calls.entry import Entry
from ingest.calls.report import Report
from ingest.formats.guesses import guesses
from ingest.formats.reading import Reading
from ingest.formats.scrub import DROPPED_NUMBERS
from ingest.formats.tiers import reported_tier
from ingest.ledger.costing import read_usage
from ingest.ledger.reports import merged, unpack
from pricing.book import stored_card
from pricing.card import Card
from pricing.items import ITEMS, MILLION, SECONDS_PER_HOUR, THOUSAND, Item
from pricing.money import usd_text
from pricing.notes import Assumption

_ORDER = {name: position for position, name in enumerate(ITEMS)}


class ReceiptLine(NamedTuple):
    item: str
    quantity: int
    amount: int  # ticks
    card: Card

    @property
    def kind(self) -> Item:
        return ITEMS[self.item]

    @property
    def rate(self) -> Decimal:
        return self.card.rates[self.item]

    @property
    def quoted_rate(self) -> tuple[Decimal, str]:
        """The rate and its unit as price lists write them, such as (3, "M") for $3 a million."""
        per = self.kind.per
        units = {MILLION: pgettext("million", "M"), THOUSAND: "1,000", SECONDS_PER_HOUR: pgettext("unit", "hour")}
        return self.rate * per, units[per]

    @property
    def assumed(self) -> Assumption | None:
        return self.card.assumed.get(self.item)


class CountSource(NamedTuple):
    """Where a bucket's count came from."""

    bucket: str
    label: str
    tokens: int | None
    how: str


class Receipt:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.card = stored_card(entry.card) if entry.card else None
        self.flags = flags.names(entry.flags)

    @cached_property
    def report(self) -> Report:
        return merged(unpack(self.entry))

    @property
    def usage(self) -> dict[str, Any]:
        return self.report.usage

    @cached_property
    def reading(self) -> Reading:
        return read_usage(self.report, self.entry.provider)

    @property
    def unread(self) -> list[str]:
        """The usage's fields that no rule reads."""
        if not self.entry.flags & flags.UNREAD_USAGE:
            return []
        return list(dict.fromkeys(path.removesuffix(f".{DROPPED_NUMBERS}") for path in self.reading.unread))

    @property
    def guesses(self) -> list[str]:
        """What the price assumes because the usage does not say it."""
        if not self.entry.flags & flags.ASSUMED_RATE:
            return []
        codes = guesses(self.reading, self.cards)
        is_total = any(usage.calls != 1 for usage in self.reading.charged)
        if is_total and not any(line.assumed for line in self.lines) and not codes:
            codes.append("run_total")
        return [str(GUESSES[code]) for code in codes]

    @cached_property
    def lines(self) -> list[ReceiptLine]:
        """In the order of `ITEMS`. Where sub-calls repeat an item, the lines stay grouped by sub-call."""
        lines = [ReceiptLine(*line) for line in self.entry.cost_lines()]
        if len({line.item for line in lines}) == len(lines):
            lines.sort(key=lambda line: _ORDER[line.item])
        return lines

    @property
    def cards(self) -> list[Card]:
        return list({card.id: card for card in (self.card, *(line.card for line in self.lines)) if card}.values())

    @property
    def overcharge(self) -> int | None:
        entry = self.entry
        return None if entry.cost is None or entry.billed_cost is None else entry.billed_cost - entry.cost

    @cached_property
    def places(self) -> int:
        """The decimals that the most exact amount needs, so that a column of them lines up."""
        amounts = (self.entry.billed_cost or 0, *(line.amount for line in self.lines))
        return max(2, *(len(usd_text(amount).partition(".")[2]) for amount in amounts))

    @property
    def tier_was_only_asked(self) -> bool:
        return bool(self.report.asked_tier) and not (self.report.service_tier or reported_tier(self.usage))

    def amounts(self) -> dict[str, int]:
        """By bucket, with every fee under `fee`."""
        amounts = dict.fromkeys([*words.BUCKETS, "fee"], 0)
        for line in self.lines:
            amounts[line.kind.bucket or "fee"] += line.amount
        return amounts

    def count_sources(self) -> list[CountSource]:
        entry, reading = self.entry, self.reading
        values = reading.counts.values
        paths = {role: source.path for role, source in reading.counts.sources.items()}

        def explain(count: int | None, role: str, *others: tuple[int, str]) -> str:
            """The usage fields that add up to the count, such as "prompt_tokens - cached_tokens".

            `others` are the roles that may have been added (1) or subtracted (-1).
            """
            if count is None:
                return _("not in the usage")
            if reading.summed:
                return _("summed over {field}").format(field=reading.summed)
            present = [(sign, other) for sign, other in others if values.get(other)]
            for size in range(len(present) + 1):
                for terms in combinations(present, size):
                    if count == values.get(role, 0) + sum(sign * values[other] for sign, other in terms):
                        text = "".join(f" {'+' if sign > 0 else '−'} {paths[other]}" for sign, other in terms)
                        return (paths.get(role, "") + text).removeprefix(" + ") or _("absent, which here means 0")
            if "total" in paths and not entry.flags & flags.INCONSISTENT_USAGE:
                return _("what {field} leaves over").format(field=paths["total"])
            if role in paths:
                return _("{field}, repaired").format(field=paths[role])
            return _("the other counts, repaired")

        splits = [(1, role) for role in values if role.startswith("cache_write_")]
        beside = [(1, role) for role in ("extra_input", "input_audio", "input_image", "input_video", "input_tool_use")]
        cached = [*beside, (-1, "cache_read"), (-1, "cache_write"), *((-1, role) for _sign, role in splits)]
        how = {
            "uncached_input": explain(entry.uncached_input, "input", *cached),
            "cache_read": explain(entry.cache_read, "cache_read"),
            "cache_write": explain(entry.cache_write, "cache_write", *splits),
            "output": explain(entry.output, "output", (1, "reasoning"), (1, "output_audio"), (1, "output_image")),
        }
        return [
            CountSource(bucket, str(label), getattr(entry, bucket), how[bucket])
            for bucket, label in words.BUCKETS.items()
        ]
