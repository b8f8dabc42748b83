"""Reads stored requests' usage again and prices it by today's book, while ingest goes on."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from operator import attrgetter
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from msgspec import Struct, structs

from ingest.calls.entry import COLUMNS, Entry, unpack_lines
from ingest.columns.blocks import BLOCK_SIZE
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.lanes import Change
from ingest.ledger.locks import writing
from ingest.ledger.posting import post
from ingest.ledger.reports import unpack
from ingest.models import BlockStamp, Project, ProjectDeleted, Request
from ingest.runtime import jobs, sql
from ingest.runtime.helpers import Helpers
from pricing import book
from pricing.changes import RepriceTotals
from pricing.models import PriceChange
from pricing.times import microseconds

PAGE = 2000  # requests in one transaction
_PAGES_FOR_A_HELPER = 10  # which keeps the helpers out of each other's blocks
_END_OF_TIME = 2**62
_CACHE_ITEMS = ("uncached_input", "cache_read", "cache_write", "cache_write_1h", "cache_write_12h")
_NO_FIGURES = ("id", "card", "lines", "credit")
# Posting derives the columns from `spend` on.
_figures = attrgetter(*(name for name in COLUMNS[: COLUMNS.index("spend")] if name not in _NO_FIGURES))
Stamps = dict[int, int]  # by block; see `BlockStamp`


class ModelChange(Struct):
    """The requests of one model that a reprice changes, and their cost in ticks."""

    provider: str = ""
    model: str = ""
    requests: int = 0
    cost_before: int = 0
    cost_after: int = 0
    unpriced_before: int = 0
    unpriced_after: int = 0

    def add(self, old: Entry, new: Entry) -> None:
        self.requests += 1
        self.cost_before += old.cost or 0
        self.cost_after += new.cost or 0
        self.unpriced_before += old.cost is None
        self.unpriced_after += new.cost is None

    def include(self, other: "ModelChange") -> None:
        self.requests += other.requests
        self.cost_before += other.cost_before
        self.cost_after += other.cost_after
        self.unpriced_before += other.unpriced_before
        self.unpriced_after += other.unpriced_after

    @property
    def difference(self) -> int:
        return self.cost_after - self.cost_before


class Outcome(Struct):
    checked: int
    models: list[ModelChange]

    @property
    def total(self) -> RepriceTotals:
        return RepriceTotals(
            checked=self.checked,
            requests=sum(model.requests for model in self.models),
            cost_before=sum(model.cost_before for model in self.models),
            cost_after=sum(model.cost_after for model in self.models),
            unpriced_before=sum(model.unpriced_before for model in self.models),
            unpriced_after=sum(model.unpriced_after for model in self.models),
        )


class Span(NamedTuple):
    """A project's requests in some time."""

    project_id: int
    since: int
    until: int

    @property
    def requests(self) -> QuerySet[Request]:
        return Request.objects.filter(project_id=self.project_id, timestamp__gte=self.since, timestamp__lt=self.until)

    def parts(self, size: int) -> Iterator[Self]:
        """Of about that many requests each."""
        rest = self
        while later := rest.requests.order_by("timestamp").values_list("timestamp", flat=True)[size : size + 1]:
            cut = max(later[0], rest.since + 1)
            yield rest._replace(until=cut)
            rest = rest._replace(since=cut)
        yield rest


def reprice(
    month: str,
    author: str,
    dry_run: bool = False,
    progress: Callable[[int, int], object] = jobs.progress,
    helpers: Helpers | None = None,
) -> Outcome:
    """`month` is YYYY-MM, or empty for all time. Each page is a transaction, so it is safe to stop and to repeat."""
    spans = [_span(project, month) for project in Project.objects.all()]
    logged = PriceChange(author=author, kind=PriceChange.Kind.REPRICED, params={"month": month})
    if not dry_run:
        logged.save()
    checked, total = 0, sum(span.requests.count() for span in spans)
    by_model: dict[tuple[str, str], ModelChange] = {}

    def count(part: Outcome) -> None:
        nonlocal checked
        checked += part.checked
        for change in part.models:
            names = change.provider, change.model
            by_model.setdefault(names, ModelChange(*names)).include(change)
        if part.checked:
            progress(checked, max(total, checked))

    size = PAGE * _PAGES_FOR_A_HELPER if helpers else PAGE
    helpers = helpers or Helpers()
    for span in spans:
        with suppress(ProjectDeleted), writing(span.project_id):
            pass  # waits for a batch that is being recorded at the old prices
        for part in span.parts(size):
            helpers.run(partial(_reprice_span, part, dry_run), then=count)
    helpers.wait()
    outcome = Outcome(checked, sorted(by_model.values(), key=lambda change: (-abs(change.difference), change.model)))
    if not dry_run:
        logged.outcome = structs.asdict(outcome.total)
        logged.save()
    return outcome


def _span(project: Project, month: str) -> Span:
    if not month:
        return Span(project.pk, 0, _END_OF_TIME)
    start = datetime.strptime(month, "%Y-%m").replace(tzinfo=ZoneInfo(project.time_zone))
    end = (start + timedelta(days=31)).replace(day=1)
    return Span(project.pk, microseconds(start), microseconds(end))


def _reprice_span(span: Span, dry_run: bool) -> Outcome:
    repricer, checked = _Repricer(), 0
    with suppress(ProjectDeleted):
        for page, stamps in _stamped_pages(span.project_id, span.requests):
            changes = repricer.changes(span.project_id, page)
            if changes and not dry_run:
                changes = repricer.save(span.project_id, changes, stamps)
            repricer.count(changes)
            checked += len(page)
    return Outcome(checked, list(repricer.by_model.values()))


def _stamped_pages(project_id: int, requests: QuerySet[Request]) -> Iterator[tuple[list[Entry], Stamps]]:
    """Each page, with the stamps that its blocks had when it was read."""
    pages = store.in_time_order(requests, PAGE)
    while True:
        with sql.snapshot():
            page = next(pages, [])
            stamps = _stamps(project_id, {entry.id // BLOCK_SIZE for entry in page})
        if not page:
            return
        yield page, stamps


def _stamps(project_id: int, blocks: Iterable[int]) -> Stamps:
    stored = BlockStamp.objects.filter(project_id=project_id, block__in=list(blocks))
    return dict(stored.values_list("block", "stamp"))


class _Repricer:
    def __init__(self) -> None:
        self.costing = Costing(book.current())
        self.by_model: dict[tuple[str, str], ModelChange] = {}

    def changes(self, project_id: int, entries: list[Entry]) -> list[tuple[Entry, Entry]]:
        repriced = self.costing.entries(project_id, [(unpack(old), old) for old in entries], reprice=True)
        pairs = zip(entries, repriced, strict=True)
        return [(old, new) for old, new in pairs if _figures(old) != _figures(new) or not self._same_rates(old, new)]

    def save(self, project_id: int, changes: list[tuple[Entry, Entry]], stamps: Stamps) -> list[tuple[Entry, Entry]]:
        """The changes were worked out with no lock held, so any request that has changed since is priced again."""
        with writing(project_id) as project:
            if _stamps(project_id, stamps) != stamps:
                changes = self._brought_up_to_date(project_id, changes)
            post(project, list[Change](changes), self.costing.cards)
        return changes

    def _brought_up_to_date(self, project_id: int, changes: list[tuple[Entry, Entry]]) -> list[tuple[Entry, Entry]]:
        stored = store.by_call_id(project_id, [old.call_id for old, _ in changes])
        valid = [(old, new) for old, new in changes if stored.get(old.call_id) == old]
        for old, _ in valid:
            del stored[old.call_id]
        return valid + self.changes(project_id, list(stored.values()))

    def count(self, changes: list[tuple[Entry, Entry]]) -> None:
        for old, new in changes:
            if (key := (new.provider, new.model)) not in self.by_model:
                self.by_model[key] = ModelChange(*key)
            self.by_model[key].add(old, new)

    def _same_rates(self, old: Entry, new: Entry) -> bool:
        """Only what a request takes from its cards counts, so a catalog that repeats a price changes nothing."""
        if old.lines == new.lines and old.card == new.card:
            return True
        return self._taken_from_cards(old) == self._taken_from_cards(new)

    def _taken_from_cards(self, entry: Entry) -> list[object]:
        if not entry.card:
            return []
        lines = unpack_lines(entry.lines)
        taken: list[object] = [line[:3] for line in lines]
        used = [(item, card_id or entry.card) for item, _, _, card_id in lines]
        if entry.session_id:  # its verdict weighs rates that it did not pay
            used += [(item, entry.card) for item in _CACHE_ITEMS]
        for item, card_id in [("", entry.card), *used]:
            card = self.costing.cards.get(card_id) or book.stored_card(card_id)
            source = (card.source, card.provider, card.model, card.since, card.service_tier, card.above)
            taken.append((source, card.rates.get(item), item in card.assumed))
        return taken
