"""What the read API returns. Money is a decimal string in USD."""

from typing import Any, Self

from msgspec import Struct

from dashboard.api.prompts import Prompt
from dashboard.receipt import Receipt
from ingest.cache.verdicts import known_loss
from ingest.calls.entry import Entry
from ingest.models import measures
from pricing.card import Card
from pricing.money import plain, usd_text
from pricing.times import moment


def money(ticks: int | None) -> str | None:
    return None if ticks is None else usd_text(ticks)


def instant(timestamp: int) -> str:
    return moment(timestamp).isoformat().replace("+00:00", "Z")


class TokenSums(Struct):
    input: int
    uncached_input: int
    cache_read: int
    cache_write: int
    output: int
    total: int


class Totals(Struct):
    requests: int
    unpriced_requests: int
    tokens: TokenSums
    cost: str
    spend: str
    billed: str
    saved: str
    lost: str
    reported_input: int
    exempt_input: int
    hit_rate: float | None
    raw_hit_rate: float | None

    @classmethod
    def of(cls, t: measures.Totals, *more: Any) -> Self:
        """`more` fills a subclass's own fields."""
        tokens = TokenSums(t.input, t.uncached_input, t.cache_read, t.cache_write, t.output, t.total)
        amounts = usd_text(t.cost), usd_text(t.spend), usd_text(t.billed), usd_text(t.saved), usd_text(t.lost)
        rates = t.reported_input, t.exempt_input, t.hit_rate, t.raw_hit_rate
        return cls(t.requests, t.unpriced_requests, tokens, *amounts, *rates, *more)


class Group(Totals):
    key: str | None


class Tokens(Struct):
    """Null is a count that was not reported, which is not 0."""

    input: int | None
    uncached_input: int | None
    cache_read: int | None
    cache_write: int | None
    cache_write_1h: int | None
    output: int | None
    reasoning: int | None
    total: int | None

    @classmethod
    def of(cls, entry: Entry) -> Self:
        has_input = any(count is not None for count in (entry.uncached_input, entry.cache_read, entry.cache_write))
        has_any = has_input or entry.output is not None
        return cls(
            input=entry.input if has_input else None,
            uncached_input=entry.uncached_input,
            cache_read=entry.cache_read,
            cache_write=entry.cache_write,
            cache_write_1h=entry.cache_write_1h,
            output=entry.output,
            reasoning=entry.reasoning,
            total=entry.input + (entry.output or 0) if has_any else None,
        )


class CostLine(Struct):
    """`rate` is USD for one unit, so quantity times rate is the amount."""

    item: str
    quantity: int
    rate: str
    amount: str
    model: str
    assumed: bool


class Price(Struct):
    source: str
    origin: str
    url: str
    provider: str
    model: str
    since: str | None
    service_tier: str
    long_context_above: int | None
    modifiers: list[str]

    @classmethod
    def of(cls, card: Card) -> Self:
        return cls(
            source=card.source,
            origin=str(card.origin),
            url=card.url,
            provider=card.provider,
            model=card.model,
            since=card.since,
            service_tier=card.service_tier,
            long_context_above=card.above or None,
            modifiers=[str(modifier) for modifier in card.modifiers],
        )


class Cache(Struct):
    verdict: str | None
    exempt_input: int
    lost: str | None
    miss_reason: str | None
    prompt: Prompt | None


class Request(Struct):
    request_id: str
    upstream_request_id: str | None
    project: str
    timestamp: str
    provider: str
    model: str | None
    session_id: str | None
    thread: str | None
    compacted: bool
    upstream: str | None
    user: str | None
    tags: dict[str, str]
    status: str
    streamed: bool
    latency_ms: int | None
    format: str
    usage: dict[str, Any] | None
    tokens: Tokens
    cost: str | None
    cost_lines: list[CostLine]
    price: Price | None
    billed_cost: str | None
    saved: str | None
    flags: list[str]
    unread_usage: list[str]
    cache: Cache

    @classmethod
    def of(cls, entry: Entry, project: str, prompt: Prompt | None = None) -> Self:
        receipt, priced = Receipt(entry), entry.cost is not None
        return cls(
            request_id=entry.request_id,
            upstream_request_id=entry.upstream_request_id or None,
            project=project,
            timestamp=instant(entry.timestamp),
            provider=entry.provider,
            model=entry.model or None,
            session_id=entry.session_id or None,
            thread=entry.thread or None,
            compacted=entry.compacted,
            upstream=entry.upstream or None,
            user=entry.user or None,
            tags=entry.tag_values,
            status=entry.status,
            streamed=entry.streamed,
            latency_ms=entry.latency_ms,
            format=entry.format,
            usage=receipt.usage or None,
            tokens=Tokens.of(entry),
            cost=money(entry.cost),
            cost_lines=[
                CostLine(n.item, n.quantity, plain(n.rate), usd_text(n.amount), n.card.model, bool(n.assumed))
                for n in receipt.lines
            ],
            price=Price.of(receipt.card) if receipt.card else None,
            billed_cost=money(entry.billed_cost),
            saved=usd_text(entry.saved) if priced else None,
            flags=receipt.flags,
            unread_usage=receipt.unread,
            cache=Cache(
                entry.verdict or None, entry.exempt_input, money(known_loss(entry)), entry.miss_reason or None, prompt
            ),
        )
