"""What would give a price to stored requests that have none, or only an assumed one."""

from datetime import date
from enum import StrEnum, auto
from typing import NamedTuple

from dashboard.queries.prices import Volume
from dashboard.queries.requests import entries_at
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from ingest.calls import flags
from ingest.calls.entry import Entry
from ingest.ledger.costing import Costing
from ingest.ledger.reports import unpack
from pricing import lookup
from pricing.book import PriceBook
from pricing.models import PriceRule
from pricing.times import moment
from pricing.usage import Terms

_DOUBTS = flags.UNPRICED | flags.ASSUMED_RATE
# The oldest unpriced request, since a price that reaches it reaches the rest. A missing rate is added to today's.
_SAMPLES = f"""SELECT coalesce(provider, ''), model,
    coalesce(arg_min(id, timestamp) FILTER (flags & {flags.UNPRICED} <> 0), arg_max(id, timestamp))
    FROM $requests WHERE model IS NOT NULL GROUP BY ALL"""


class Remedy(StrEnum):
    REPRICE = auto()
    START_EARLIER = auto()  # the rule that would price them starts after them
    ADD_RATE = auto()
    ADD_PRICE = auto()


class MissingPrice(NamedTuple):
    terms: Terms
    volume: Volume
    remedy: Remedy
    rule: PriceRule | None = None  # the one to start earlier


def missing_prices(book: PriceBook, projects: tuple[int, ...], used: dict[Terms, Volume]) -> list[MissingPrice]:
    """Prices one request of each model again, so that repricing is offered only where it would help."""
    if not used:
        return []
    rows = scan(Selection(projects, flags=_DOUBTS), _SAMPLES)
    pks = [pk for provider, model, pk in rows if Terms(provider, model) in used]
    samples = {Terms(entry.provider, entry.model): entry for entry in entries_at(pks)}
    return [
        MissingPrice(terms, used[terms], *_remedy(book, terms, samples[terms])) for terms in used if terms in samples
    ]


def _remedy(book: PriceBook, terms: Terms, sample: Entry) -> tuple[Remedy, PriceRule | None]:
    doubt = flags.UNPRICED if sample.flags & flags.UNPRICED else flags.ASSUMED_RATE
    if not Costing(book).entry(sample.project_id, unpack(sample), sample, reprice=True).flags & doubt:
        return Remedy.REPRICE, None
    day = moment(sample.timestamp).date()
    has_price = lookup.standard(book, terms, day) is not None
    pricing = (PriceRule.Kind.PRICE, PriceRule.Kind.ALIAS)
    later = [rule for rule in book.rules_for(terms) if rule.kind in pricing and (rule.since or date.min) > day]
    if later and (not has_price or doubt == flags.ASSUMED_RATE):
        return Remedy.START_EARLIER, min(later, key=lambda rule: (rule.since, rule.pk))
    return Remedy.ADD_RATE if has_price else Remedy.ADD_PRICE, None
