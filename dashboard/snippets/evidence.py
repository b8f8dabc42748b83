"""What a snippet may hold. Nothing reaches one but through these fields: no key, user, session or tag."""

import re
from dataclasses import replace
from typing import Any, Self

from msgspec import Struct

from dashboard.api.shapes import instant, money
from dashboard.queries.requests import Requests
from dashboard.queries.selection import Selection
from dashboard.receipt import Line, Receipt
from ingest.calls.entry import Entry
from ingest.models import Bill
from pricing import causes
from pricing.card import Card
from pricing.money import plain, usd_text

MOST_LISTED = 50
COMPARED = (causes.AGREES, causes.AS_UNCACHED, causes.OTHER_LIFETIME, causes.OTHER_TIER, causes.OTHER)
# Usage keeps no text, but a sender may have put a number or a name of its own in it.
_PRIVATE = re.compile(
    r"(?:^|_)(?:user|session|conversation|customer|tenant|account|tag|label|key|metadata|id)s?(?:_|$)|(?<=[a-z])Id$"
).search


class Step(Struct):
    """`rate` is USD for `per` units."""

    item: str
    quantity: int
    rate: str
    per: int
    amount: str
    assumed: bool
    model: str

    @classmethod
    def of(cls, line: Line) -> Self:
        rate, amount = plain(line.quoted_rate[0]), usd_text(line.amount)
        return cls(line.item, line.quantity, rate, line.kind.per, amount, bool(line.assumed), line.card.model)


class Rates(Struct):
    source: str
    url: str
    service_tier: str
    long_context_above: int | None

    @classmethod
    def of(cls, card: Card) -> Self:
        """Without the card's origin and notes, which may name the operator."""
        return cls(card.source, card.url if card.source == "catalog" else "", card.service_tier, card.above or None)


class Call(Struct):
    request_id: str
    response_id: str | None
    upstream_request_id: str | None
    timestamp: str
    provider: str
    model: str | None
    status: str
    usage: dict[str, Any] | None
    rates: Rates | None
    arithmetic: list[Step]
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
            usage=_minimal(receipt.usage) or None,
            rates=Rates.of(receipt.card) if receipt.card else None,
            arithmetic=list(map(Step.of, receipt.lines)),
            expected=money(entry.cost),
            fee_left_out="unpriced_fee" in receipt.flags,
            billed=money(entry.billed_cost),
            difference=money(receipt.overcharge),
            cause=entry.cause or None,
        )


class Sums(Struct):
    """Of the whole selection, however few of its requests are listed."""

    requests: int
    unpriced_requests: int
    cost: str | None
    compared_requests: int  # those with both a charge and a price; the three figures below are theirs
    billed: str | None
    expected: str | None
    difference: str | None


class Evidence(Struct):
    totals: Sums | None  # for more than one request
    requests: list[Call]


def of_request(entry: Entry) -> Evidence:
    return Evidence(None, _calls([entry]))


def of_selection(selection: Selection) -> Evidence:
    entries = Requests(selection).page(MOST_LISTED).entries
    if len(entries) < 2:
        return Evidence(None, _calls(entries))
    comparable = replace(selection, series=selection.series | {"cause__in": COMPARED})
    whole, both = (Requests(each).totals(however_long=True) for each in (selection, comparable))
    assert whole and both
    cost = money(whole.cost if whole.requests > whole.unpriced_requests else None)
    figures = (money(ticks if both.requests else None) for ticks in (both.billed, both.cost, both.billed - both.cost))
    return Evidence(Sums(whole.requests, whole.unpriced_requests, cost, both.requests, *figures), _calls(entries[::-1]))


def _calls(entries: list[Entry]) -> list[Call]:
    """A bill knows who sent it, where an event may only have guessed."""
    billers = dict(Bill.objects.filter(pk__in={e.bill for e in entries} - {0}).values_list("pk", "provider"))
    return [Call.of(entry, billers.get(entry.bill, entry.provider)) for entry in entries]


def _minimal(value: Any) -> Any:
    """Without what is empty. A zero stays, since it is evidence."""
    if isinstance(value, dict):
        kept = ((name, _minimal(inner)) for name, inner in value.items() if not _PRIVATE(name))
        return {name: inner for name, inner in kept if inner not in (None, {}, [])}
    return list(map(_minimal, value)) if isinstance(value, list) else value
