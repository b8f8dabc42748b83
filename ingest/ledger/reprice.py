"""Reads stored requests' usage again and prices it by today's book, while ingest goes on."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cache
from operator import attrgetter
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from msgspec import Struct, json, structs

from ingest.calls.entry import COLUMNS, Entry
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.lanes import Change
from ingest.ledger.locks import writing
from ingest.ledger.posting import post
from ingest.ledger.reports import unpack
from ingest.models import Project, Request
from ingest.runtime import jobs
from pricing import book
from pricing.card import Card
from pricing.models import PriceChange
from pricing.money import usd_text
from pricing.times import microseconds

PAGE = 1000  # requests in one transaction
# Posting derives the columns from `spend` on.
_figures = attrgetter(*(name for name in COLUMNS[: COLUMNS.index("spend")] if name not in ("id", "card", "lines")))


class Moved(Struct):
    """The requests of one model that a reprice changes, and their cost."""

    provider: str = ""
    model: str = ""
    requests: int = 0
    before: int = 0
    after: int = 0
    unpriced_before: int = 0
    unpriced_after: int = 0

    def count(self, old: Entry, new: Entry) -> None:
        self.requests += 1
        self.before += old.cost or 0
        self.after += new.cost or 0
        self.unpriced_before += old.cost is None
        self.unpriced_after += new.cost is None

    @property
    def difference(self) -> int:
        return self.after - self.before


class Outcome(Struct):
    checked: int
    models: list[Moved]

    @property
    def total(self) -> Moved:
        return Moved("", "", *(sum(getattr(m, name) for m in self.models) for name in Moved.__struct_fields__[2:]))

    def __str__(self) -> str:
        if not (t := self.total).requests:
            return f"none of {self.checked:,} requests"
        return (
            f"{t.requests:,} of {self.checked:,} requests: cost from ${usd_text(t.before)} to ${usd_text(t.after)},"
            f" unpriced from {t.unpriced_before:,} to {t.unpriced_after:,}"
        )


def reprice(
    month: str, author: str, dry_run: bool = False, progress: Callable[[int, int], object] = jobs.progress
) -> Outcome:
    """`month` is YYYY-MM, or empty for all time. Each page is a transaction, so it is safe to stop and to repeat."""
    chosen = {project.pk: _requests(project, month) for project in Project.objects.all()}
    change = PriceChange(author=author, summary=f"Repriced {month or 'all months'}", outcome="Not finished")
    if not dry_run:
        change.save()
    repricer, checked, total = _Repricer(), 0, sum(requests.count() for requests in chosen.values())
    for project_id, requests in chosen.items():
        with writing(project_id):
            pass  # waits for a batch that is being recorded at the old prices
        for page in store.in_time_order(requests, PAGE):
            changes = repricer.changes(page)
            repricer.count(repricer.save(project_id, changes) if changes and not dry_run else changes)
            checked += len(page)
            progress(checked, max(total, checked))
    outcome = Outcome(checked, sorted(repricer.moved.values(), key=lambda m: (-abs(m.difference), m.model)))
    if not dry_run:
        change.outcome = f"Changed {outcome}"
        change.save()
    return outcome


def _requests(project: Project, month: str) -> QuerySet[Request]:
    requests = Request.objects.filter(project=project)
    if not month:
        return requests
    start = datetime.strptime(month, "%Y-%m").replace(tzinfo=ZoneInfo(project.time_zone))
    end = (start + timedelta(days=31)).replace(day=1)
    return requests.filter(timestamp__gte=microseconds(start), timestamp__lt=microseconds(end))


class _Repricer:
    def __init__(self) -> None:
        self.costing = Costing(book.current())
        self.moved: dict[tuple[str, str], Moved] = {}
        self._substance = cache(self._card_substance)

    def changes(self, entries: Iterable[Entry]) -> list[tuple[Entry, Entry]]:
        pairs = ((old, self.costing.entry(old.project_id, unpack(old), old, reprice=True)) for old in entries)
        return [(old, new) for old, new in pairs if _figures(old) != _figures(new) or not self._same_rates(old, new)]

    def save(self, project_id: int, changes: list[tuple[Entry, Entry]]) -> list[tuple[Entry, Entry]]:
        """The changes were worked out with no lock held, so any request that has moved since is done again."""
        with writing(project_id) as project:
            stored = store.by_call_id(project_id, [old.call_id for old, _ in changes])
            valid = [(old, new) for old, new in changes if stored.get(old.call_id) == old]
            for old, _ in valid:
                del stored[old.call_id]
            valid += self.changes(stored.values())
            post(project, list[Change](valid), self.costing.cards)
        return valid

    def count(self, changes: list[tuple[Entry, Entry]]) -> None:
        for old, new in changes:
            if (key := (new.provider, new.model)) not in self.moved:
                self.moved[key] = Moved(*key)
            self.moved[key].count(old, new)

    def _same_rates(self, old: Entry, new: Entry) -> bool:
        if old.lines == new.lines:
            return old.card == new.card or self._substance(old.card) == self._substance(new.card)
        return self._substance(old.card) == self._substance(new.card) and self._lines(old) == self._lines(new)

    def _lines(self, entry: Entry) -> list[object]:
        return [(*line, self._substance(card)) for *line, card in json.decode(entry.lines or "[]")]

    def _card_substance(self, card_id: int) -> Card | None:
        """A card less its edition: a new catalog that repeats a price changes no request."""
        card = (self.costing.cards.get(card_id) or book.stored_card(card_id)) if card_id else None
        return card and structs.replace(card, origin="", url="")
