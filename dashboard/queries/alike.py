"""Sorts requests into kinds that the pricing code cannot tell apart, so that one of a kind can be priced for all.

Requests are of a kind if they have the same terms and fees, use the same items, and fall between the same changes of
price and the same long-context thresholds. Their cost then differs only by their token counts.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from dashboard.queries.scan import scan, stream
from dashboard.queries.selection import Selection
from ingest.calls.extras import unpack_extras
from ingest.columns import duck
from pricing.book import PriceBook
from pricing.card import Card
from pricing.cost import Cost
from pricing.items import ITEMS
from pricing.tariff import Tariff
from pricing.times import QUARTER_HOUR_US
from pricing.usage import Terms, Usage

_QUARTERS_PER_DAY = 96
_MOST_TOKENS = 10_000_000  # a larger request might pass the most that one request can cost
_TOKEN_ITEMS = "|".join(name for name, item in ITEMS.items() if item.bucket)
# Sub-calls and audio tokens, for example, are counts that no column holds.
_IS_ONE_OFF = f"""(extra_usage IS NOT NULL AND regexp_matches(extra_usage, '"({_TOKEN_ITEMS})"')
    OR input + coalesce(output, 0) > {_MOST_TOKENS})"""


class Counts(NamedTuple):
    uncached_input: int
    cache_read: int
    cache_write: int
    cache_write_1h: int  # of `cache_write`
    output: int
    reasoning: int  # of `output`


_BUCKET_OF_PART = {"cache_write_1h": "cache_write", "reasoning": "output"}
_COUNTS = {name: f"coalesce({name}, 0)" for name in Counts._fields}
_COUNTS |= {part: f"least({_COUNTS[part]}, {_COUNTS[bucket]})" for part, bucket in _BUCKET_OF_PART.items()}


class Sample(NamedTuple):
    """One request, as the column copy has it."""

    provider: str
    model: str
    extra_usage: str
    card: int
    failed: bool
    timestamp: int
    counts: Counts

    @property
    def terms(self) -> Terms:
        return _terms(self.provider, self.model, self.extra_usage)

    @property
    def charged(self) -> list[Usage]:
        extras, counts = unpack_extras(self.extra_usage), self.counts
        if extras.calls is not None:
            return extras.calls
        parts = extras.parts | {part: count for part in _BUCKET_OF_PART if (count := getattr(counts, part))}
        return [Usage(counts.uncached_input, counts.cache_read, counts.cache_write, counts.output, parts)]


class Kind(NamedTuple):
    key: int | None  # none for a request that is priced by itself
    sample: Sample
    requests: int
    counts: Counts  # summed
    cost: int | None  # as stored
    spend: int


class Priced(NamedTuple):
    """A kind, with the price of its sample."""

    kind: Kind
    cost: Cost
    unit_cost: Decimal

    @property
    def card(self) -> Card:
        return self.cost.cards[0]

    @property
    def fees(self) -> int:
        """For each request."""
        return sum(amount for item, _, amount, _ in self.cost.lines if item not in Counts._fields)

    @property
    def ticks_per_token(self) -> dict[str, Fraction]:
        """For the counts that have a line of their own on the sample's receipt."""
        items = [item for item, *_ in self.cost.lines if item in Counts._fields]
        return {item: self.card.ticks_per_unit[item] for item in items}

    @property
    def needs_rounding(self) -> bool:
        return self.unit_cost != 1 or any(rate.denominator != 1 for rate in self.ticks_per_token.values())


def terms_in(selection: Selection) -> set[Terms]:
    statement = f"SELECT DISTINCT provider, model, extra_usage FROM $requests WHERE NOT {_IS_ONE_OFF}"
    return {_terms(provider or "", model or "", extras) for provider, model, extras in stream(selection, statement)}


def _terms(provider: str, model: str, extra_usage: str) -> Terms:
    extras = unpack_extras(extra_usage)
    return Terms(provider, model, extras.tier, extras.region)


class Sorter:
    """Sorts a selection finely enough to be priced under any of `all_terms`."""

    def __init__(self, selection: Selection, book: PriceBook, all_terms: Collection[Terms]) -> None:
        self.selection = selection
        self.input_limits: set[int] = set()
        self.output_limits: set[int] = set()
        rows = scan(selection, f"SELECT DISTINCT timestamp // {QUARTER_HOUR_US} AS quarter FROM $requests ORDER BY 1")
        quarters = [quarter for (quarter,) in rows]
        eras = list(self._eras(book, list(all_terms), quarters))
        self.clock, self.parameters = duck.table_of("clock", {"quarter": ("BIGINT", quarters), "era": ("BIGINT", eras)})

    def kinds(self) -> Iterator[Kind]:
        terms = "coalesce(provider, ''), coalesce(model, ''), extra_usage, card, status = 'error', timestamp"
        sample = f"row({terms}, {', '.join(_COUNTS.values())})"
        sums = ", ".join(f"sum({count})" for count in _COUNTS.values())
        statement = f"""SELECT kind, first({sample}), count(*), sum(cost), sum(spend), {sums}
            FROM ({self._requests()}) GROUP BY kind
            UNION ALL SELECT NULL, {sample}, 1, cost, spend, {", ".join(_COUNTS.values())}
            FROM $requests WHERE {_IS_ONE_OFF}"""
        for key, row, requests, cost, spend, *counts in stream(self.selection, statement, self.parameters):
            provider, model, extra_usage, card, failed, timestamp, *own = row
            one = Sample(provider, model, extra_usage, card, failed, timestamp, Counts(*own))
            yield Kind(key, one, requests, Counts(*counts), cost, spend)

    def rounded_totals(self, priced: Sequence[Priced]) -> list[int]:
        """Each kind's cost where a token costs a fraction of a tick, so that every request is rounded by itself."""
        if not priced:
            return []
        rates = [one.ticks_per_token for one in priced]
        columns = {"fees": [one.fees for one in priced]}
        amounts = ["fees"]
        for item, quantity in _COUNTS.items():
            for part, bucket in _BUCKET_OF_PART.items():
                if bucket == item:
                    columns[f"has_{part}"] = [int(part in own) for own in rates]
                    quantity = f"({quantity} - has_{part} * {_COUNTS[part]})"
            amounts.append(_rounded_product(quantity, item, [own.get(item, Fraction(0)) for own in rates], columns))
        unit_costs = [Fraction(one.unit_cost) for one in priced]
        total = _rounded_product(f"({' + '.join(amounts)})::HUGEINT", "unit", unit_costs, columns)
        typed = {name: (_type_for(values), list(map(str, values))) for name, values in columns.items()}
        table, parameters = duck.table_of("rates", typed | {"kind": ("UBIGINT", [one.kind.key for one in priced])})
        statement = f"SELECT kind, sum({total}) FROM ({self._requests()}) JOIN ({table}) USING (kind) GROUP BY kind"
        totals = dict(scan(self.selection, statement, self.parameters | parameters))
        return [totals[one.kind.key] for one in priced]

    def _requests(self) -> str:
        """Those that are priced together, each with the hash of what makes its `kind`."""
        used = [f"{count} > 0" for count in _COUNTS.values()]
        used += [f"{_COUNTS[bucket]} > {_COUNTS[part]}" for part, bucket in _BUCKET_OF_PART.items()]
        bits = " + ".join(f"({test})::INTEGER * {2**n}" for n, test in enumerate([*used, "cost IS NULL"]))
        band = " + ".join(["0", *(f"(input > {limit:d})::INTEGER" for limit in self.input_limits)])
        length = " + ".join(["0", *(f"(output >= {limit:d})::INTEGER" for limit in self.output_limits)])
        return f"""SELECT *, hash(provider, model, extra_usage, card, status, era, {band}, {length}, {bits}) AS kind
            FROM $requests JOIN ({self.clock}) ON quarter = timestamp // {QUARTER_HOUR_US} WHERE NOT {_IS_ONE_OFF}"""

    def _eras(self, book: PriceBook, all_terms: list[Terms], quarters: Iterable[int]) -> Iterator[int]:
        """For each quarter of an hour, a number that it shares only with those that have all the same prices."""
        eras: dict[object, int] = {}
        day, prices, with_peaks = None, 0, []
        seen: dict[int, Card | None] = {}  # a tariff keeps one card for as long as its prices stand
        for quarter in quarters:
            time = quarter * QUARTER_HOUR_US
            if quarter // _QUARTERS_PER_DAY != day:  # other than at peak hours, prices change at midnight UTC
                day = quarter // _QUARTERS_PER_DAY
                tariffs = [book.tariff(terms, time) for terms in all_terms]
                with_peaks = [tariff for tariff in tariffs if tariff.listing and tariff.listing.has_peak_hours]
                unit_costs = [book.unit_cost(terms.provider, time) for terms in all_terms]
                prices = eras.setdefault((*self._cards(tariffs, time, seen), *unit_costs), len(eras))
            yield eras.setdefault((prices, *self._cards(with_peaks, time, seen)), len(eras))

    def _cards(self, tariffs: Iterable[Tariff], time: int, seen: dict[int, Card | None]) -> Iterator[int]:
        """Tells which card each has in force, and notes the thresholds of any that is new."""
        for tariff in tariffs:
            shortest = tariff.card(time, 0)
            if id(shortest) not in seen:
                seen[id(shortest)] = shortest
                for card in tariff.bands(time)[1]:
                    self.input_limits.add(card.above)
                    self.output_limits.add(card.long_output_from)
            yield id(shortest)


def unrounded_total(priced: Priced) -> int:
    """A kind's cost, if it does not need rounding."""
    counts, items = priced.kind.counts._asdict(), priced.ticks_per_token
    for part, bucket in _BUCKET_OF_PART.items():
        if part in items:
            counts[bucket] -= counts[part]
    return priced.fees * priced.kind.requests + sum(priced.card.amount(item, counts[item]) for item in items)


def _rounded_product(quantity: str, name: str, rates: list[Fraction], columns: dict[str, list[int]]) -> str:
    """SQL that rounds as `Card.amount` does. It adds the rates to `columns`."""
    if not any(rates):
        return "0"
    if all(rate == 1 for rate in rates):
        return quantity
    columns[f"{name}_times"] = [rate.numerator for rate in rates]
    if all(rate.denominator == 1 for rate in rates):
        return f"{quantity} * {name}_times"
    columns[f"{name}_over"] = [rate.denominator for rate in rates]
    return f"(2 * {quantity} * {name}_times + {name}_over) // (2 * {name}_over)"


def _type_for(values: list[int]) -> str:
    """The quicker type, if a product with any count of tokens fits it."""
    return "BIGINT" if max(values) * _MOST_TOKENS < 2**59 else "HUGEINT"
