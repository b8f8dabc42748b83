"""The only fields that a support snippet can hold, so that no key, user, session or tag gets into one."""

import re
from dataclasses import replace
from typing import Any, Self

from msgspec import Struct

from dashboard.api.shapes import instant, money
from dashboard.queries.requests import Requests
from dashboard.queries.selection import Selection
from dashboard.receipt import Receipt, ReceiptLine
from ingest.calls.entry import Entry
from ingest.models import Bill
from pricing import causes
from pricing.card import Card
from pricing.money import plain, usd_text

MOST_LISTED = 50
COMPARED = (causes.AGREES, causes.AS_UNCACHED, causes.OTHER_LIFETIME, causes.OTHER_TIER, causes.OTHER)
# Usage keeps no text, but a sender may have put a number or a name of its own in it.
_PRIVATE_FIELD = re.compile(
    r"(?:^|_)(?:user|session|conversation|customer|tenant|account|tag|label|key|metadata|id)s?(?:_|$)|(?<=[a-z])Id$"
)


class ArithmeticStep(Struct):
    """`rate` is USD for `per` units."""

    item: str
    quantity: int
    rate: str
    per: int
    amount: str
    assumed: bool
    model: str

    @classmethod
    def of(cls, line: ReceiptLine) -> Self:
        rate, amount = plain(line.quoted_rate[0]), usd_text(line.amount)
        return cls(line.item, line.quantity, rate, line.kind.per, amount, bool(line.assumed), line.card.model)


class RateSource(Struct):
    source: str
    url: str
    service_tier: str
    long_context_above: int | None

    @classmethod
    def of(cls, card: Card) -> Self:
        """Without the card's origin and modifiers, which may name the operator."""
        return cls(card.source, card.url if card.source == "catalog" else "", card.service_tier, card.above or None)


class RequestEvidence(Struct):
    request_id: str
    response_id: str | None
    upstream_request_id: str | None
    timestamp: str
    provider: str
    model: str | None
    status: str
    usage: dict[str, Any] | None
    rates: RateSource | None
    arithmetic: list[ArithmeticStep]
    expected: str | None
    fee_left_out: bool
    billed: str | None
    difference: str | None
    cause: str | None

    @classmethod
    def of(cls, entry: Entry, biller: str) -> Self:
        receipt = Receipt(entry)
        response_id = receipt.report.response_id
        return cls(
            request_id=entry.request_id,
            response_id=response_id if response_id not in ("", entry.request_id) else None,
            upstream_request_id=entry.upstream_request_id or None,
            timestamp=instant(entry.timestamp),
            provider=biller,
            model=entry.model or None,
            status=entry.status,
            usage=_shareable(receipt.usage) or None,
            rates=RateSource.of(receipt.card) if receipt.card else None,
            arithmetic=list(map(ArithmeticStep.of, receipt.lines)),
            expected=money(entry.cost),
            fee_left_out="unpriced_fee" in receipt.flags,
            billed=money(entry.billed_cost),
            difference=money(receipt.overcharge),
            cause=entry.cause or None,
        )


class SelectionTotals(Struct):
    """Of the whole selection, however few of its requests are listed."""

    requests: int
    unpriced_requests: int
    cost: str | None
    compared_requests: int  # those with both a charge and a price; the three figures below are theirs
    billed: str | None
    expected: str | None
    difference: str | None


class Evidence(Struct):
    totals: SelectionTotals | None  # for more than one request
    requests: list[RequestEvidence]


def of_request(entry: Entry) -> Evidence:
    return Evidence(None, _evidence_for([entry]))


def of_selection(selection: Selection) -> Evidence:
    entries = Requests(selection).page(MOST_LISTED).entries
    if len(entries) < 2:
        return Evidence(None, _evidence_for(entries))
    comparable = replace(selection, series=selection.series | {"cause__in": COMPARED})
    whole = Requests(selection).totals(however_long=True)
    compared = Requests(comparable).totals(however_long=True)
    assert whole and compared
    totals = SelectionTotals(
        requests=whole.requests,
        unpriced_requests=whole.unpriced_requests,
        cost=usd_text(whole.cost) if whole.requests > whole.unpriced_requests else None,
        compared_requests=compared.requests,
        billed=None,
        expected=None,
        difference=None,
    )
    if compared.requests:
        totals.billed = usd_text(compared.billed)
        totals.expected = usd_text(compared.cost)
        totals.difference = usd_text(compared.billed - compared.cost)
    return Evidence(totals, _evidence_for(entries[::-1]))


def _evidence_for(entries: list[Entry]) -> list[RequestEvidence]:
    """An imported bill's provider is preferred to the event's, which may have been inferred."""
    billers = dict(Bill.objects.filter(pk__in={e.bill for e in entries} - {0}).values_list("pk", "provider"))
    return [RequestEvidence.of(entry, billers.get(entry.bill, entry.provider)) for entry in entries]


def _shareable(value: Any) -> Any:
    """Usage without its private and empty fields. A zero stays, since it is evidence."""
    if isinstance(value, dict):
        kept = ((name, _shareable(inner)) for name, inner in value.items() if not _PRIVATE_FIELD.search(name))
        return {name: inner for name, inner in kept if inner not in (None, {}, [])}
    if isinstance(value, list):
        return [_shareable(inner) for inner in value]
    return value
