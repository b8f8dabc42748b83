"""The only fields that a support snippet can hold, so that no key, user, session or tag gets into one."""

import re
from decimal import Decimal
from operator import attrgetter
from typing import Any, Self

from msgspec import Struct

from dashboard import currency, words
from dashboard.api.shapes import instant, money
from dashboard.periods import local
from dashboard.queries import requests
from dashboard.queries.aggregate import totals_of
from dashboard.queries.credit import totals_in_credit
from dashboard.queries.relays.charges import charge_of
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined
from dashboard.receipt import Receipt, ReceiptLine
from dashboard.snippets.billers import Biller, biller_of
from dashboard.snippets.relay_rows import QuotedRow
from ingest.calls.entry import Entry
from ingest.ledger.credit import in_credit
from pricing import causes
from pricing.card import Card
from pricing.money import close, plain, to_ticks, to_usd, usd_text

MOST_LISTED = 50
COMPARED = tuple(cause for cause in words.CAUSES if cause != causes.UNPRICED)
# Usage keeps no text, but a sender may have put a number or a name of its own in it.
_PRIVATE_FIELD = re.compile(
    r"(?:^|_)(?:user|session|conversation|customer|tenant|account|tag|label|key|metadata|id)s?(?:_|$)|(?<=[a-z])Id$"
)


class ArithmeticStep(Struct):
    """`rate` is USD for `per` units. `list_rate` is there where an agreed discount or markup makes them differ."""

    item: str
    quantity: int
    rate: str
    list_rate: str | None
    per: int
    amount: str
    assumed: bool
    model: str

    @classmethod
    def of(cls, line: ReceiptLine, *, with_list_rate: bool) -> Self:
        listed = line.card.list_rate(line.item) if with_list_rate else None
        return cls(
            item=line.item,
            quantity=line.quantity,
            rate=plain(line.quoted_rate[0]),
            list_rate=None if listed is None else plain(round(listed * line.kind.per, 10)),
            per=line.kind.per,
            amount=usd_text(line.amount),
            assumed=bool(line.assumed),
            model=line.card.model,
        )


class RateSource(Struct):
    """The percentages are of the list price."""

    source: str
    url: str
    service_tier: str
    long_context_above: int | None
    discount_percent: str | None = None
    markup_percent: str | None = None
    multiplier: str | None = None  # the same, where a relay's own log states it

    @classmethod
    def of(cls, card: Card, *, is_billers: bool) -> Self:
        """Without the card's origin and modifiers, which may name the operator.

        Unless the card is this biller's, its discount was agreed with someone else, and is not theirs to know.
        """
        tier, above = card.service_tier, card.above or None
        is_logged = any(modifier.code == "relay_multiplier" for modifier in card.modifiers)
        multiplier = plain(card.factor) if is_logged and is_billers else None
        if card.source != "catalog" or (card.factor != 1 and not is_billers):
            return cls("relay" if card.source == "relay" else "operator", "", tier, above, multiplier=multiplier)
        rates, percent = (
            cls(card.source, card.url, tier, above, multiplier=multiplier),
            plain(abs(card.factor - 1) * 100),
        )
        if card.factor < 1:
            rates.discount_percent = percent
        elif card.factor > 1:
            rates.markup_percent = percent
        return rates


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
    real_difference: str | None  # in the money that was paid, where that is not the biller's dollar
    cause: str | None
    relay_row: QuotedRow | None

    @classmethod
    def of(cls, stored: Entry, biller: str) -> Self:
        """Amounts are in the biller's own dollars."""
        entry = in_credit(stored)
        receipt, charge = Receipt(entry), charge_of(entry)
        real = Receipt(stored).overcharge
        response_id = receipt.report.response_id
        rates = RateSource.of(receipt.card, is_billers=biller == entry.provider) if receipt.card else None
        agreed = bool(rates and (rates.discount_percent or rates.markup_percent))
        return cls(
            request_id=entry.request_id,
            response_id=response_id if response_id not in ("", entry.request_id) else None,
            upstream_request_id=entry.upstream_request_id or None,
            timestamp=instant(entry.timestamp),
            provider=biller,
            model=entry.model or None,
            status=entry.status,
            usage=None if charge and not charge.is_recorded else _shareable(receipt.usage) or None,
            rates=rates,
            arithmetic=[ArithmeticStep.of(line, with_list_rate=agreed) for line in receipt.lines],
            expected=money(entry.cost),
            fee_left_out="unpriced_fee" in receipt.flags,
            billed=money(entry.billed_cost),
            difference=money(receipt.overcharge),
            real_difference=real_money(real or 0, to_usd(receipt.overcharge or 0), entry.timestamp),
            cause=entry.cause or None,
            relay_row=QuotedRow.of(charge.row, charge.amount) if charge and biller == entry.provider else None,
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
    real_difference: str | None = None


class Evidence(Struct):
    totals: SelectionTotals | None  # for more than one request
    requests: list[RequestEvidence]


def of_request(entry: Entry) -> Evidence:
    return Evidence(None, [RequestEvidence.of(entry, biller_of(entry))])


def of_biller(selection: Selection, biller: Biller) -> Evidence:
    """For those of the requests that this biller billed."""
    parts = biller.among(selection)
    newest = [entry for part in parts for entry in requests.page(part, MOST_LISTED).entries]
    entries = sorted(newest, key=attrgetter("timestamp", "id"))[-MOST_LISTED:]
    listed = [RequestEvidence.of(entry, biller.name) for entry in entries]
    if len(listed) < 2:
        return Evidence(None, listed)
    compared_parts = [part.where("cause", *COMPARED) for part in parts]
    whole, compared = combined(map(totals_in_credit, parts)), combined(map(totals_in_credit, compared_parts))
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
        real = combined(map(totals_of, compared_parts))
        totals.real_difference = real_money(real.billed - real.cost, Decimal(totals.difference), entries[-1].timestamp)
    return Evidence(totals, listed)


def real_money(usd_ticks: int, in_credit: Decimal, timestamp: int) -> str | None:
    """What an amount of a biller's dollars really came to, unless that would only repeat it."""
    shown = currency.on_day(local(timestamp).date())
    if not usd_ticks:
        return None
    if shown.is_converted:
        return f"{shown.text(usd_ticks)} ({shown.rate_text})"
    return None if close(abs(usd_ticks), abs(to_ticks(in_credit))) else f"{plain(round(to_usd(usd_ticks), 6))} USD"


def _shareable(value: Any) -> Any:
    """Usage without its private and empty fields. A zero stays, since it is evidence."""
    if isinstance(value, dict):
        kept = ((name, _shareable(inner)) for name, inner in value.items() if not _PRIVATE_FIELD.search(name))
        return {name: inner for name, inner in kept if inner not in (None, {}, [])}
    if isinstance(value, list):
        return [_shareable(inner) for inner in value]
    return value
