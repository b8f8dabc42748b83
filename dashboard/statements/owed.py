"""What each project owes each provider for a month, as things stand now."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from dashboard.statements import cents
from dashboard.statements.invoices import InForce, covering
from dashboard.statements.usage import Sums
from ingest.models import Posting, Project
from ingest.models.statements import NO_PROJECT
from pricing.items import BUCKETS

# What an invoice's difference can be spread by: the first of these that its usage has any of.
WEIGHTS = {"spend": ("spend",), "cost": ("cost",), "tokens": BUCKETS, "requests": ("requests",)}


class Account(NamedTuple):
    project: int
    provider: str
    is_unused_invoice: bool = False

    @classmethod
    def of(cls, posting: Posting) -> Self:
        return cls(posting.project_pk, posting.provider, posting.is_unused_invoice)


@dataclass
class Owed:
    sums: Counter[str] = field(default_factory=Counter)
    usage: int = 0  # cents
    invoice_share: int = 0
    exact_invoice_share: int = 0  # ticks
    invoice: InForce | None = None
    spread_by: str = ""  # one of `WEIGHTS`, if it bears part of an invoice's difference

    @property
    def amount(self) -> int:
        return self.usage + self.invoice_share

    @property
    def exact_amount(self) -> int:
        return self.sums["spend"] + self.exact_invoice_share

    def weight(self, spread_by: str) -> int:
        return sum(self.sums[name] for name in WEIGHTS.get(spread_by, ()))


def owed(
    usage: Sums, invoices: Sequence[InForce], projects: Mapping[int, Project], of_deleted: Sequence[Posting]
) -> dict[Account, Owed]:
    """`of_deleted` is what deleted projects were charged for the month. That stands, and counts towards an invoice."""
    accounts = {
        Account(project, provider): Owed(sums, invoice=covering(invoices, project, provider))
        for (project, provider), sums in sorted(usage.items())
    }
    _round_usage(accounts)
    for invoice in invoices:
        fixed = [paid for paid in of_deleted if covering(invoices, paid.project_pk, paid.provider) == invoice]
        total = cents.nearest(invoice.amount) - sum(paid.amount for paid in fixed)
        exact = invoice.amount - sum(paid.exact_amount for paid in fixed)
        if covered := {account: debt for account, debt in accounts.items() if debt.invoice == invoice}:
            _spread(total, exact, covered, projects)
        elif total:
            active = {project for project, _ in usage} or projects
            candidates = [project for project in active if covering(invoices, project, invoice.provider) == invoice]
            accounts |= _unused(total, exact, invoice, candidates)
    return accounts


def _round_usage(accounts: Mapping[Account, Owed]) -> None:
    """A project's spend with no invoice is rounded as one sum, so that no other project can move it by a cent."""
    together = defaultdict(list)
    for account, debt in accounts.items():
        together[account.project, debt.invoice].append(debt)
    for debts in together.values():
        exact = [debt.sums["spend"] for debt in debts]
        for debt, usage in zip(debts, cents.apportion(cents.nearest(sum(exact)), exact), strict=True):
            debt.usage = usage


def _spread(total: int, exact: int, covered: Mapping[Account, Owed], projects: Mapping[int, Project]) -> None:
    """A subscription's list cost is not money, so it takes no part of an invoice that also covers paid usage."""
    debts = list(covered.values())
    paid_by_usage = [debt for account, debt in covered.items() if not projects[account.project].subscription]
    bearers = paid_by_usage or debts
    choices = [name for name in WEIGHTS if paid_by_usage or name != "spend"]
    spread_by = next(name for name in choices if sum(debt.weight(name) for debt in bearers) > 0)

    difference = exact - sum(debt.sums["spend"] for debt in debts)
    weights = [debt.weight(spread_by) for debt in bearers]
    shares = cents.apportion(difference, [difference * weight for weight in weights], unit=sum(weights))
    for debt, share in zip(bearers, shares, strict=True):
        debt.spread_by, debt.exact_invoice_share = spread_by, share
    for debt, amount in zip(debts, cents.apportion(total, [debt.exact_amount for debt in debts]), strict=True):
        debt.invoice_share = amount - debt.usage


def _unused(total: int, exact: int, invoice: InForce, candidates: list[int]) -> dict[Account, Owed]:
    """The projects that it names share it equally. If it names none, it is no project's unless only one was in use."""
    payers = sorted(invoice.projects) or (candidates if len(candidates) == 1 else [NO_PROJECT])
    shares = cents.apportion(exact, [exact] * len(payers), unit=len(payers))
    return {
        Account(payer, invoice.provider, True): Owed(invoice_share=share, exact_invoice_share=ticks, invoice=invoice)
        for payer, share, ticks in zip(payers, cents.apportion(total, shares), shares, strict=True)
    }
