"""One relay's month, against its own terms."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from dashboard.periods import DAY, Period, local, midnight
from dashboard.queries.multipliers import infer
from dashboard.queries.relays import findings, lookalikes
from dashboard.queries.relays.charges import INFERRED, Charge, charges_of
from dashboard.queries.relays.findings import Finding
from dashboard.queries.relays.lookalikes import Lookalike
from ingest.calls.relay_row import RowKind
from ingest.ledger.identity.likeness import plain_name
from ingest.runtime.sql import snapshot
from pricing import causes
from pricing.money import plain

_DAYS_BEFORE = 14  # that are read too, to see a multiplier change as the month begins


class Term(NamedTuple):
    """One multiplier, and the calls that were judged by it."""

    multiplier: Decimal
    source: str
    models: list[str]
    first: date
    last: date
    requests: int

    @property
    def written(self) -> str:
        return plain(self.multiplier)


class Mapping(NamedTuple):
    """The calls for one model that the relay's log says it sent to another."""

    asked: str
    sent: str
    requests: int


@dataclass
class Audit:
    provider: str
    month: Period
    charges: list[Charge]
    findings: list[Finding]  # the largest first; no amount is in two
    unrecorded: Finding  # kept apart, since another device or app of the user's would explain it
    lookalikes: list[Lookalike]

    @cached_property
    def billed(self) -> int:
        return sum(charge.billed for charge in self.charges)

    @cached_property
    def overcharge(self) -> int:
        return sum(finding.excess for finding in self.findings)

    @property
    def all_findings(self) -> list[Finding]:
        return [*self.findings, self.unrecorded] if self.unrecorded.claims else self.findings

    @cached_property
    def not_compared(self) -> list[Charge]:
        """With no list price, or with extras that the log does not itemize."""
        return [charge for charge in self.charges if charge.cause == causes.UNPRICED]

    @property
    def not_compared_billed(self) -> int:
        return sum(charge.billed for charge in self.not_compared)

    @property
    def compared(self) -> int:
        return len(self.charges) - len(self.not_compared)

    @cached_property
    def recorded(self) -> int:
        return sum(charge.is_recorded for charge in self.charges)

    @cached_property
    def uncovered(self) -> int:
        """The charges at times that the user's records do not cover."""
        alone = sum(charge.billed > 0 and not charge.is_recorded for charge in self.charges)
        return alone - len(self.unrecorded.claims)

    @cached_property
    def clock_ahead(self) -> int | None:
        return lookalikes.clock_ahead(self.lookalikes)

    @property
    def lookalikes_billed(self) -> int:
        return sum(lookalike.charge.billed for lookalike in self.lookalikes)

    @cached_property
    def mappings(self) -> list[Mapping]:
        names = Counter((charge.row.model, charge.row.upstream_model) for charge in self.charges)
        return [
            Mapping(asked, sent, requests)
            for (asked, sent), requests in names.most_common()
            if sent and plain_name(sent) != plain_name(asked)
        ]

    @cached_property
    def per_call(self) -> int:
        return sum(charge.row.price_per_call is not None for charge in self.charges)

    @cached_property
    def refunded(self) -> int:
        return -sum(charge.billed for charge in self.charges if charge.row.kind is RowKind.REFUND)

    @property
    def has_inferred_terms(self) -> bool:
        return any(term.source == INFERRED for term in self.terms)

    @cached_property
    def terms(self) -> list[Term]:
        groups = defaultdict(list)
        for charge in self.charges:
            if charge.multiplier is not None:
                groups[charge.multiplier, charge.multiplier_source].append(charge)
        return [
            Term(
                multiplier,
                source,
                sorted({charge.row.model for charge in same}),
                local(same[0].timestamp).date(),
                local(same[-1].timestamp).date(),
                len(same),
            )
            for (multiplier, source), same in groups.items()
        ]


def audit(projects: tuple[int, ...], month: Period, provider: str) -> Audit:
    since, until = midnight(month.first - DAY * _DAYS_BEFORE), midnight(month.last + 2 * DAY)
    with snapshot():
        nearby = sorted(charges_of(projects, provider, since, until), key=_order)
    start, end = month.start, month.end
    charges = [charge for charge in nearby if start <= charge.timestamp < end]
    _infer_multipliers(charges)

    def in_month(finding: Finding) -> Finding:
        return replace(finding, claims=[claim for claim in finding.claims if start <= claim.charge.timestamp < end])

    found = [*findings.overcharges(charges), *map(in_month, findings.rises(nearby))]
    found = sorted((finding for finding in found if finding.excess), key=lambda finding: -finding.excess)
    alike = lookalikes.find(projects, charges)
    likely_recorded = {lookalike.charge.pk for lookalike in alike}
    unrecorded = findings.unrecorded([charge for charge in nearby if charge.pk not in likely_recorded])
    return Audit(provider, month, charges, found, in_month(unrecorded), alike)


def _order(charge: Charge) -> tuple[int, Decimal, str]:
    return charge.timestamp, charge.multiplier or Decimal(0), charge.row.request_id


def _infer_multipliers(charges: list[Charge]) -> None:
    """Judges again, by the discount that a model's charges show, those whose stated terms do not explain them."""
    by_model = defaultdict(list)
    for charge in charges:
        if charge.sample:
            by_model[charge.row.model].append((charge, charge.sample))
    for same in by_model.values():
        if sum(charge.cause == causes.AGREES for charge, _ in same) * 2 > len(same):
            continue
        if inferred := infer([sample for _, sample in same]):
            for charge, sample in same:
                charge.multiplier, charge.multiplier_source = inferred.multiplier * (charge.multiplier or 1), INFERRED
                charge.expected = round(sample.cost * inferred.multiplier)
                if charge.cause not in (causes.FAILED_CALL, causes.CHARGED_TWICE, causes.HIGHER_COUNTS):
                    charge.cause = sample.cause(inferred.multiplier)
