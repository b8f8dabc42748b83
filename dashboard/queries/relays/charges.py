"""The requests that have a row in a relay's log, with no more of each than an audit needs."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Self

from django.db.models import QuerySet
from msgspec import Struct, json

from dashboard.periods import Period
from dashboard.queries.multipliers import Sample
from ingest.calls.abbreviations import expand
from ingest.calls.entry import Entry
from ingest.calls.keys import RELAY_ROW
from ingest.calls.relay_row import RelayRow
from ingest.ledger import store
from ingest.models import CallKey, Request
from pricing.book import stored_card

GIVEN, LOGGED, INFERRED = "operator", "log", "inferred"  # where a multiplier is from
_PAGE = 2000


class _Report(Struct, gc=False):
    relay: RelayRow | None = None


_decode = json.Decoder(list[_Report]).decode


class Charge(Struct, gc=False):
    """One call as a relay charged it. `billed` and `expected` are ticks of USD."""

    pk: int
    project_id: int
    timestamp: int
    row: RelayRow  # the fullest, if the call has several
    amount: Decimal  # of all its rows, in the relay's unit
    is_recorded: bool  # the user has a record of the call too
    billed: int
    expected: int | None
    cause: str
    multiplier: Decimal | None = None
    multiplier_source: str = ""
    sample: Sample | None = None  # if its row states no rates, which may then hide a discount

    @classmethod
    def of(cls, entry: Entry) -> Self:
        reports = _decode(expand(entry.reports))
        rows = [report.relay for report in reports if report.relay]
        amounts = {(row.request_id if row.counts_quota else "", row.row_id): row.amount for row in reversed(rows)}
        charge = cls(
            pk=entry.id,
            project_id=entry.project_id,
            timestamp=entry.timestamp,
            row=rows[0],
            amount=sum(amounts.values(), Decimal(0)),
            is_recorded=len(rows) < len(reports),
            billed=entry.billed_cost or 0,
            expected=entry.cost,
            cause=entry.cause,
        )
        if entry.card:
            charge._note_multiplier(entry)
        return charge

    def _note_multiplier(self, entry: Entry) -> None:
        card = stored_card(entry.card)
        codes = {modifier.code for modifier in card.modifiers}
        if "operator_factor" in codes:
            self.multiplier, self.multiplier_source = card.factor, GIVEN
            return
        if card.source == "operator" and card.provider:
            return  # their own price for this relay, which takes no multiplier
        if self.row.multiplier is not None or "relay_multiplier" in codes:
            self.multiplier, self.multiplier_source = card.factor, LOGGED
        if self.row.price_per_call is None and not self.row.model_ratio:
            self.sample = Sample.of(entry)

    def in_units(self, ticks: int) -> Decimal:
        """A part of the charge, in the relay's unit."""
        return self.amount * ticks / self.billed if self.billed else Decimal(0)


def charge_of(entry: Entry) -> Charge | None:
    return Charge.of(entry) if RELAY_ROW in entry.key_values else None


def _keys(projects: tuple[int, ...], since: int, until: int) -> QuerySet[CallKey]:
    rows = CallKey.objects.filter(project_id__in=projects, role=RELAY_ROW.role.value, name=RELAY_ROW.name)
    return rows.filter(timestamp__gte=since, timestamp__lt=until)


def relays_in(projects: tuple[int, ...], month: Period) -> list[str]:
    """The providers whose own logs have rows in that month."""
    requests = Request.objects.filter(pk__in=_keys(projects, month.start, month.end).values("request_pk"))
    return sorted(requests.order_by().values_list("provider", flat=True).distinct())


def charges_of(projects: tuple[int, ...], provider: str, since: int, until: int) -> Iterator[Charge]:
    pks = list(_keys(projects, since, until).values_list("request_pk", flat=True))
    for start in range(0, len(pks), _PAGE):
        yield from map(
            Charge.of, store.entries(Request.objects.filter(pk__in=pks[start : start + _PAGE], provider=provider))
        )
