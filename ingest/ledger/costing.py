"""Normalizes and prices a call's reports into an entry."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, json, structs

from ingest.cache.steps import pack_steps
from ingest.calls import flags
from ingest.calls.entry import Entry, pack_lines
from ingest.calls.extras import pack_extras
from ingest.calls.relay_row import RelayRow, RowKind
from ingest.calls.report import Report
from ingest.formats.guesses import guesses
from ingest.formats.normalize import normalize
from ingest.formats.reading import Reading
from ingest.ledger.credit import convert_to_usd, unconverted
from ingest.ledger.relay_terms import RelayCall
from ingest.ledger.reports import charge_of, merged, pack, pack_keys, unpack
from ingest.models import Bill
from pricing import causes
from pricing.book import PriceBook
from pricing.card import Card
from pricing.cost import Cost, price
from pricing.exchange import FACE_VALUE
from pricing.money import multiplied
from pricing.usage import STANDARD, Terms, Usage

_encode = json.Encoder().encode
_BILLING_FLAGS = flags.BILLED_DIFFERS | flags.BILLED_AS_UNCACHED
_PRICING_FLAGS = flags.UNPRICED | flags.NO_USAGE | flags.ASSUMED_RATE | flags.UNPRICED_FEE


class Billable(NamedTuple):
    """Everything that a call's price depends on."""

    terms: Terms
    timestamp: int
    charged: list[Usage]


class BillTerms(NamedTuple):
    """What an imported bill says about every call on it."""

    provider: str = ""
    rounding: int = 0  # how far rounding may have moved a call's charge
    in_usd: bool = False  # it was in real money, so no unit cost applies to it


class _Draft(Struct, gc=False):
    """A call whose usage has been read, on its way to an entry."""

    reports: list[Report]
    report: Report  # those, merged
    reading: Reading
    call: Billable
    stored: Entry | None  # in its provider's dollars


class Costing:
    """Makes entries under one price book, and remembers the rate cards that they need stored."""

    def __init__(self, book: PriceBook) -> None:
        self.book = book
        self.cards: dict[int, Card] = {}
        self._bills = {0: BillTerms()}

    def entry(
        self, project_id: int, reports: list[Report], stored: Entry | None = None, *, reprice: bool = False
    ) -> Entry:
        (entry,) = self.entries(project_id, [(reports, stored)], reprice=reprice)
        return entry

    def entries(
        self, project_id: int, calls: Iterable[tuple[list[Report], Entry | None]], *, reprice: bool = False
    ) -> list[Entry]:
        """From each call's reports, and its stored entry if it has one.

        A bill's charge for the stored entry is kept. So is its price, unless `reprice` is set or the usage changed.
        With `reprice`, the reports must be the stored entry's own.
        """
        # A step at a time for all the calls is a fifth quicker than a call at a time, as the processor stays warm.
        drafts = [self._draft(reports, stored) for reports, stored in calls]
        entries = [_unpriced_entry(project_id, draft, reprice) for draft in drafts]
        for entry, draft in zip(entries, drafts, strict=True):
            self._add_money(entry, draft, reprice)
        return entries

    def _draft(self, reports: list[Report], stored: Entry | None) -> _Draft:
        report = merged(reports)
        reading, call = self.read(report, stored.bill if stored else 0)
        return _Draft(reports, report, reading, call, stored and unconverted(stored))

    def _add_money(self, entry: Entry, draft: _Draft, reprice: bool) -> None:
        report, reading, call, stored = draft.report, draft.reading, draft.call, draft.stored
        if stored and not reprice and self._is_unchanged(stored, report, reading, call):
            entry.card, entry.lines = stored.card, stored.lines
            entry.cost, entry.list_saving = stored.cost, stored.list_saving
            entry.flags |= stored.flags & _PRICING_FLAGS
        else:
            self._price(entry, call, reading, report.relay)
        if stored and stored.bill:  # an imported bill outranks what the reports say
            entry.bill = stored.bill
            self.audit(entry, call, stored.billed_cost, report.relay)
        elif (billed := charge_of(report, reading)) is not None:
            self.audit(entry, call, billed, report.relay)
        self._in_usd(entry)

    def billed(self, stored: Entry, bill: int, amount: int | None) -> Entry:
        """The entry as an imported bill charges it, or with a `bill` of 0 as its reports do.

        Its cost stands, unless the bill gives it another provider, and that one has other prices.
        """
        stored, report = unconverted(stored), merged(unpack(stored))
        reading, call = self.read(report, bill)
        entry = structs.replace(stored, bill=bill, provider=call.terms.provider)
        if entry.provider != stored.provider and not self._same_price(call, stored.provider):
            entry.card, entry.lines, entry.cost, entry.list_saving = 0, "", None, 0
            entry.flags &= ~_PRICING_FLAGS
            self._price(entry, call, reading, report.relay)
        self.audit(entry, call, amount if bill else charge_of(report, reading), report.relay)
        return self._in_usd(entry)

    def read(self, report: Report, bill: int = 0) -> tuple[Reading, Billable]:
        """A call that names no provider belongs to the sender of its `bill`, or else to its model's maker."""
        provider = report.provider or self._infer_provider(report)
        reading = read_usage(report, provider)
        charged = reading.charged
        if report.refused and charged and not reading.tokens.output:
            charged = [Usage()]  # a refusal with no output reports tokens, and is not charged
        elif report.tools and charged:
            counted = {name for usage in charged for name in usage.parts}
            fees = {name: count for name, count in report.tools.items() if name not in counted}
            charged = [structs.replace(charged[0], parts=charged[0].parts | fees), *charged[1:]]
        biller = report.provider or self._bill(bill).provider or provider
        terms = Terms(biller, report.model, _tier(report, reading, provider), report.region or reading.region)
        if report.relay and report.relay.upstream_model and not self.book.card(terms, report.timestamp, 0):
            terms = structs.replace(terms, model=report.relay.upstream_model)  # the relay's own name for that model
        call = Billable(terms, report.timestamp, charged)
        if report.relay and reading.tokens.cache_write and not (reading.lifetimes or report.lifetimes):
            hour = RelayCall(self.book, *call, report.relay).hour_writes()
            if hour:
                lifetimes = {"cache_write_1h": hour, "cache_write_5m": reading.tokens.cache_write - hour}
                return self.read(structs.replace(report, lifetimes=lifetimes), bill)
        return reading, call

    def audit(self, entry: Entry, call: Billable, billed: int | None, row: RelayRow | None) -> None:
        """Sets what was billed, and how it compares with the entry's cost."""
        cost = None if entry.cost is None else Cost([], total=entry.cost, saved=entry.list_saving)
        entry.billed_cost, rounding = billed, self._bill(entry.bill).rounding
        if billed is not None and self._bill(entry.bill).in_usd:  # the cost is still in the provider's dollars
            credit_per_usd = 1 / self.book.unit_cost(entry.provider, entry.timestamp)
            billed, rounding = multiplied(billed, credit_per_usd), multiplied(rounding, credit_per_usd)
        if billed is None:
            entry.cause = ""
        elif row and cost:
            entry.cause = RelayCall(self.book, *call, row).cause(cost, billed, failed=entry.status == "error")
        else:
            entry.cause = causes.cause(self.book, *call, cost, billed)
        if entry.bill and cost and billed is not None:
            if abs(billed - cost.total) <= rounding:
                entry.cause = causes.AGREES
            elif entry.cause == causes.OTHER and abs(billed - cost.total - cost.saved) <= rounding:
                entry.cause = causes.AS_UNCACHED
        entry.flags &= ~_BILLING_FLAGS
        if entry.cause not in ("", *causes.NO_COMPLAINT):
            entry.flags |= flags.BILLED_DIFFERS
        if entry.cause == causes.AS_UNCACHED:
            entry.flags |= flags.BILLED_AS_UNCACHED

    def _in_usd(self, entry: Entry) -> Entry:
        unit_cost = self.book.unit_cost(entry.provider, entry.timestamp)
        if unit_cost != FACE_VALUE:
            convert_to_usd(entry, unit_cost, self.cards, billed_in_usd=self._bill(entry.bill).in_usd)
        return entry

    def _is_unchanged(self, stored: Entry, report: Report, reading: Reading, call: Billable) -> bool:
        """Whether a stored entry's price, and what that had to guess, still hold."""
        earlier_report = merged(unpack(stored))
        earlier, earlier_call = self.read(earlier_report, stored.bill)
        return (
            earlier_call == call
            and earlier_report.relay == report.relay
            and earlier.lifetime_unknown == reading.lifetime_unknown
            and earlier.output_kind_unknown == reading.output_kind_unknown
            and earlier.may_be_sum == reading.may_be_sum
        )

    def _bill(self, pk: int) -> BillTerms:
        if pk not in self._bills:
            bill = Bill.objects.filter(pk=pk).first() or Bill(rounding=0)
            self._bills[pk] = BillTerms(bill.provider, bill.rounding, bill.unit.is_foreign_money)
        return self._bills[pk]

    def _same_price(self, call: Billable, other_provider: str) -> bool:
        elsewhere = call._replace(terms=structs.replace(call.terms, provider=other_provider))
        one, other = price(self.book, *call), price(self.book, *elsewhere)
        if one is None or other is None:
            return one is other
        return (one.lines, one.saved, one.assumed) == (other.lines, other.saved, other.assumed)

    def _infer_provider(self, report: Report) -> str:
        raw = report.usage.get("raw")
        usage = raw if isinstance(raw, dict) else report.usage
        if "is_byok" in usage or "isByok" in usage:
            return "openrouter"
        return self.book.maker_of(report.model) or "unknown"

    def _price(self, entry: Entry, call: Billable, reading: Reading, row: RelayRow | None) -> None:
        if entry.status == "error" and not any(usage.input or usage.output for usage in call.charged):
            entry.cost = 0
        elif row and row.kind is RowKind.REFUND:
            entry.cost = row.charge
        elif not call.charged and not (row and row.price_per_call is not None):
            entry.flags |= flags.NO_USAGE
        elif (cost := RelayCall(self.book, *call, row).price() if row else price(self.book, *call)) is None:
            entry.flags |= flags.UNPRICED
        else:
            cards, lines = cost.cards, cost.lines
            for card in cards:
                self.cards[card.id] = card
            if len(cards) > 1:  # a stored line names its card by id, and the call's own card by 0
                lines = [(item, quantity, amount, index and cards[index].id) for item, quantity, amount, index in lines]
            entry.card, entry.lines = cards[0].id, pack_lines(lines)
            entry.cost, entry.list_saving = cost.total, cost.saved
            if cost.assumed or guesses(reading, cards):
                entry.flags |= flags.ASSUMED_RATE
            if cost.partial:
                entry.flags |= flags.UNPRICED_FEE


def read_usage(report: Report, provider: str) -> Reading:
    """Reads a merged report's usage, with what the call's other reports add to it."""
    reading = normalize(report.usage, report.model, provider, report.format)
    if report.lifetimes and reading.tokens.cache_write and not reading.lifetimes:
        reading = normalize(report.usage | report.lifetimes, report.model, provider, report.format)
    if report.source:  # a span or a log line is one call
        reading.may_be_sum = False
    if report.unread:
        reading.counts.unread += report.unread
    return reading


def _tier(report: Report, reading: Reading, provider: str) -> str:
    """Only Anthropic's bodies say that a call was batched. The others call it `default`."""
    tier = reading.service_tier or report.service_tier or report.asked_tier or STANDARD
    if report.service_tier == "batch":
        return "batch"
    if tier == STANDARD and report.asked_tier == "batch" and provider != "anthropic":
        return "batch"
    return tier


def _unpriced_entry(project_id: int, draft: _Draft, reprice: bool) -> Entry:
    report, reading, call = draft.report, draft.reading, draft.call
    entry = _describe(project_id, report, call.terms.provider)
    entry.reports = draft.stored.reports if draft.stored and reprice else pack(draft.reports)
    entry.keys = pack_keys(draft.reports, entry)
    _add_counts(entry, report, reading)
    entry.extra_usage = pack_extras(entry, call.terms, call.charged)
    _add_cache_evidence(entry, report, reading, call)
    return entry


def _describe(project_id: int, report: Report, provider: str) -> Entry:
    return Entry(
        id=0,
        project_id=project_id,
        call_id=report.call_id,
        request_id=report.request_id or report.response_id or report.call_id,
        upstream_request_id=report.upstream_request_id,
        timestamp=report.timestamp,
        provider=provider,
        model=report.model,
        status=report.status,
        streamed=report.streamed,
        latency_ms=report.latency_ms,
        user=report.user,
        tags=_encode(report.tags).decode() if report.tags else "",
        session_id=report.session_id,
    )


def _add_counts(entry: Entry, report: Report, reading: Reading) -> None:
    tokens = reading.tokens
    entry.format, entry.flags = reading.format, _usage_flags(report, reading)
    entry.uncached_input, entry.output = tokens.uncached_input, tokens.output
    entry.cache_read, entry.cache_write = tokens.cache_read, tokens.cache_write
    if parts := tokens.parts:
        entry.cache_write_1h, entry.cache_write_12h = parts.get("cache_write_1h"), parts.get("cache_write_12h", 0)
        entry.reasoning = parts.get("reasoning")


def _add_cache_evidence(entry: Entry, report: Report, reading: Reading, call: Billable) -> None:
    entry.thread, entry.upstream, entry.miss_reason = report.thread, report.upstream, report.miss_reason
    entry.compacted = report.compacted or reading.compacted or report.miss_reason == "context_compacted"
    entry.signals = " ".join(report.signals)
    if report.fingerprint:
        entry.fingerprint = _encode(report.fingerprint).decode()
    if report.session_id:
        entry.steps = pack_steps(call.charged, report.usage, report.model)


def _usage_flags(report: Report, reading: Reading) -> int:
    found = 0
    if reading.counts.odd:
        found |= flags.INCONSISTENT_USAGE
    if reading.counts.unread:
        found |= flags.UNREAD_USAGE
    if report.status == "incomplete":
        found |= flags.INCOMPLETE
    return found
