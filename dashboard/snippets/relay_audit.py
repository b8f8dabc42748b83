"""The message to a relay's support: each finding of its audit, in the relay's own unit, with its largest cases."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Self

from msgspec import Struct, json, structs

from dashboard.queries.relays.audit import Audit
from dashboard.queries.relays.charges import INFERRED
from dashboard.queries.relays.findings import Claim, Finding
from dashboard.queries.requests import entries_at
from dashboard.snippets.evidence import RequestEvidence, real_money
from dashboard.snippets.layout import PlainText, writer_for
from dashboard.snippets.relay_rows import QUOTA, QuotedRow, rounded, unit_of
from dashboard.words.relay_findings import MULTIPLIER_ROSE, UNRECORDED
from ingest.calls.entry import Entry
from ingest.calls.relay_row import by_ratio
from pricing import causes
from pricing.money import plain
from pricing.usage import Usage

MOST_CASES = 5
# A call after a rise may have another fault too, so only what the rise added is stated.
_SUMS = {UNRECORDED: ("billed",), MULTIPLIER_ROSE: ("billed", "difference")}


class Case(Struct):
    row: QuotedRow
    expected: str
    difference: str
    reported: dict[str, int] | None  # what the response said, where the row has more

    @classmethod
    def of(cls, claim: Claim, entry: Entry | None, code: str) -> Self:
        charge = claim.charge
        row = QuotedRow.of(charge.row, charge.amount)
        reported = None
        if entry and code == causes.HIGHER_COUNTS:
            hour = {"cache_write_1h": entry.cache_write_1h or 0}
            reported = by_ratio(Usage(entry.uncached_input, entry.cache_read, entry.cache_write, entry.output, hour))
        expected, difference = charge.in_units(charge.billed - claim.excess), charge.in_units(claim.excess)
        return cls(row, rounded(expected, row.unit), rounded(difference, row.unit), reported)


class Point(Struct):
    """One finding. Its amounts cover all its requests, however few are listed."""

    finding: str
    details: dict[str, str]
    requests: int
    billed: str
    expected: str
    difference: str
    cases: list[Case]
    example: RequestEvidence | None  # the first case, with its arithmetic

    @classmethod
    def of(cls, finding: Finding, units: "_Units", provider: str) -> Self:
        largest = finding.largest(MOST_CASES)
        entries = {entry.id: entry for entry in entries_at([claim.charge.pk for claim in largest])}
        billed = sum(units.of(claim, claim.charge.billed) for claim in finding.claims)
        excess = sum(units.of(claim, claim.excess) for claim in finding.claims)
        first, rise = largest[0].charge, finding.rise
        is_as_stored = not rise and finding.code != UNRECORDED and first.multiplier_source != INFERRED
        example = entries.get(first.pk) if is_as_stored else None
        return cls(
            finding=finding.code,
            details={"day": str(rise.day), "before": plain(rise.before), "after": plain(rise.after)} if rise else {},
            requests=len(finding.claims),
            billed=rounded(Decimal(billed), units.unit),
            expected=rounded(Decimal(billed - excess), units.unit),
            difference=rounded(Decimal(excess), units.unit),
            cases=[Case.of(claim, entries.get(claim.charge.pk), finding.code) for claim in largest],
            example=RequestEvidence.of(example, provider) if example else None,
        )


class _Units:
    """The unit of a relay's latest row. One that moved to other software has rows in two."""

    def __init__(self, audit: Audit) -> None:
        latest = audit.charges[-1].row
        self.unit, self.per_dollar = unit_of(latest), latest.units_per_dollar

    def of(self, claim: Claim, ticks: int) -> Decimal:
        return claim.charge.in_units(ticks) * self.per_dollar / claim.charge.row.units_per_dollar


class Multiplier(Struct):
    multiplier: str
    source: str


class Message(Struct):
    provider: str
    month: str
    unit: str
    units_per_dollar: int
    multipliers: list[Multiplier]
    overcharge: str  # of every point but the charges with no call
    real_overcharge: str | None  # in the money that was paid, where that is not the relay's dollar
    points: list[Point]

    @classmethod
    def of(cls, audit: Audit) -> Self:
        units = _Units(audit)
        points = [Point.of(finding, units, audit.provider) for finding in audit.all_findings]
        overcharge = sum((Decimal(point.difference) for point in points if point.finding != UNRECORDED), Decimal(0))
        disputed = {claim.charge.multiplier for finding in audit.all_findings for claim in finding.claims}
        return cls(
            provider=audit.provider,
            month=f"{audit.month.first:%Y-%m}",
            unit=units.unit,
            units_per_dollar=units.per_dollar,
            multipliers=[Multiplier(plain(t.multiplier), t.source) for t in audit.terms if t.multiplier in disputed],
            overcharge=plain(overcharge),
            real_overcharge=real_money(audit.overcharge, overcharge / units.per_dollar, audit.charges[-1].timestamp),
            points=points,
        )


def write(message: Message, form: str, language: str) -> str:
    layout = _Layout(writer_for(form, language), message)
    if form == "json":
        whole = {"question": layout.question(), **structs.asdict(message)}
        return json.format(json.encode(whole), indent=2).decode() + "\n"
    return "\n\n".join(layout.blocks()) + "\n"


class _Layout:
    def __init__(self, writer: PlainText, message: Message) -> None:
        self.writer, self.words, self.message = writer, writer.words, message

    def amount(self, amount: str) -> str:
        """Quota is followed by its worth in the relay's dollars."""
        text = self.writer.units(amount, self.message.unit)
        if self.message.unit != QUOTA or not Decimal(amount):
            return text
        return f"{text} ({self.writer.usd(plain(round(Decimal(amount) / self.message.units_per_dollar, 6)))})"

    def question(self) -> str:
        key = "ask audit" if Decimal(self.message.overcharge) else "ask audit unrecorded"
        return self.words[key].format(month=self.message.month, amount=self.amount(self.message.overcharge))

    def blocks(self) -> Iterator[str]:
        yield self.writer.heading(self.words["title"], 2)
        yield self.question()
        if terms := list(self._terms()):
            yield self.writer.facts(terms)
        for number, point in enumerate(self.message.points, 1):
            yield from self._point(number, point)

    def _terms(self) -> Iterator[tuple[str, str]]:
        message = self.message
        for term in message.multipliers:
            yield "multiplier", self.words[f"multiplier {term.source}"].format(multiplier=term.multiplier)
        if message.unit == QUOTA:
            yield "unit", f"{self.writer.units(str(message.units_per_dollar), QUOTA)} = 1 USD"
        if message.real_overcharge:
            yield "real_difference", message.real_overcharge

    def _point(self, number: int, point: Point) -> Iterator[str]:
        words, writer = self.words, self.writer
        yield writer.heading(f"{number}. {words[f'found {point.finding}'].format(**point.details)}", 3)
        sums = _SUMS.get(point.finding, ("billed", "expected", "difference"))
        yield writer.facts(
            [("requests", f"{point.requests:,}"), *((key, self.amount(getattr(point, key))) for key in sums)]
        )
        key = "largest cases" if point.requests > len(point.cases) else "cases"
        yield writer.lead(words[key].format(listed=len(point.cases)))
        yield "\n".join(f"- {self._case(case, point.finding)}" for case in point.cases)
        if point.example and point.example.arithmetic:
            yield from writer.arithmetic(point.example, is_example=True)

    def _case(self, case: Case, finding: str) -> str:
        words, writer, row = self.words, self.writer, case.row
        names = [writer.name(name) for name in (row.request_id, row.model) if name]
        parts = [", ".join([writer.logged_time(row), *names]), writer.counts(row.tokens)]
        if case.reported:
            parts.append(words["reported"].format(counts=writer.counts(case.reported)))
        money = f"{words['billed']} {writer.units(row.amount, row.unit)}"
        if finding != UNRECORDED:
            parts.append(writer.terms(row))
            key, amount = ("added", case.difference) if finding == MULTIPLIER_ROSE else ("against", case.expected)
            money += f", {words[key].format(amount=writer.units(amount, row.unit))}"
        return "\n  ".join(filter(None, [*parts, money]))
