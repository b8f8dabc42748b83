"""What a month's statement charges each project for each provider.

One rule keeps every cent counted once: an open statement charges what is owed for a month, less what closed
statements have charged for that month. It does so for its own month, and for the closed months just before it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from dashboard.periods import Period
from dashboard.statements import cents, invoices, reasons, usage
from dashboard.statements.invoices import InForce, covering
from dashboard.statements.owed import Account, Owed, owed
from dashboard.statements.scope import Scope
from ingest.ledger.statement_months import StatementMonths
from ingest.models import ClosedMonth, Invoice, Posting, Project
from ingest.models.projects import ledger_time_zone
from ingest.times import now
from pricing import exchange
from pricing.models import PriceChange
from pricing.times import microseconds


class Draft(NamedTuple):
    """A posting of an open month, with the two sides that it is the difference of."""

    posting: Posting
    owed: Owed
    earlier: list[Posting]


@dataclass
class Statement:
    month: date
    scope: Scope
    calendar: StatementMonths
    closed: ClosedMonth | None
    stored: list[Posting]  # an open month has those of deleted projects, if it was once closed
    drafts: list[Draft]

    @cached_property
    def postings(self) -> list[Posting]:
        found = [*self.stored, *(draft.posting for draft in self.drafts)]
        return sorted(found, key=lambda posting: (posting.origin, posting.project_name, Account.of(posting)))

    @property
    def adjustments(self) -> list[Posting]:
        """One of no cents may still have moved money between users."""
        return [posting for posting in self.postings if posting.reasons]

    @property
    def total(self) -> int:
        return sum(posting.amount for posting in self.postings)


def statement_of(month: date, scope: Scope) -> Statement:
    """Call it, and whatever reads its lines, inside one `snapshot`."""
    calendar = StatementMonths(ledger_time_zone())
    if scope.is_demo:
        calendar.closed = {}
    stored = [posting for posting in Posting.objects.filter(month=month) if scope.includes(posting.project_pk)]
    if month in calendar.closed:
        return Statement(month, scope, calendar, calendar.closed[month], stored, [])
    drafts = [
        draft for draft in _OpenMonth(month, scope, calendar).drafts() if scope.includes(draft.posting.project_pk)
    ]
    return Statement(month, scope, calendar, None, stored, drafts)


def invoices_in_force(statement: Statement) -> list[InForce]:
    """Today's, even if the month is closed."""
    return _OpenMonth(statement.month, statement.scope, statement.calendar).invoices[statement.month]


class _OpenMonth:
    """It reads every project, whoever asks, since a project's share of an invoice depends on the others."""

    def __init__(self, month: date, scope: Scope, calendar: StatementMonths) -> None:
        self.month = month
        self.origins = [*calendar.adjusted_in(month), month]
        self.projects = Project.objects.filter(generated=scope.is_demo).in_bulk()
        self.usage = usage.by_provider(calendar, self.origins, self.projects)
        self.charged: dict[date, list[Posting]] = defaultdict(list)
        if not scope.is_demo:
            for posting in Posting.objects.filter(origin__in=self.origins).defer("bucket_costs").order_by("pk"):
                self.charged[posting.origin].append(posting)
        self.invoices = invoices.in_force([] if scope.is_demo else self.origins, self.usage, self.charged)
        self.rates = exchange.stored()

    def drafts(self) -> Iterator[Draft]:
        for origin in self.origins:
            of_deleted, earlier = [], defaultdict(list)
            for posting in self.charged[origin]:
                if posting.project_pk in self.projects or posting.is_unused_invoice:
                    earlier[Account.of(posting)].append(posting)
                else:
                    of_deleted.append(posting)
            debts = owed(self.usage[origin], self.invoices[origin], self.projects, of_deleted)
            settled = _settled(self.invoices[origin], self.charged[origin])
            for account in sorted({*debts, *earlier}):
                invoice = covering(self.invoices[origin], account.project, account.provider)
                debt = debts.get(account) or Owed(invoice=invoice)
                if origin == self.month:
                    yield self._own(account, debt, earlier[account])
                elif invoice not in settled and _has_changed(debt, earlier[account]):
                    yield self._adjustment(origin, account, debt, earlier[account])

    def _own(self, account: Account, debt: Owed, earlier: list[Posting]) -> Draft:
        posting = self._taking_back(self.month, account, debt, earlier)
        posting.usage, posting.exact_usage = debt.usage, debt.sums["spend"]
        posting.invoice_share, posting.exact_invoice_share = debt.invoice_share, debt.exact_invoice_share
        if earlier:
            posting.reasons = reasons.carried(earlier)
        return Draft(posting, debt, earlier)

    def _adjustment(self, origin: date, account: Account, debt: Owed, earlier: list[Posting]) -> Draft:
        posting = self._taking_back(origin, account, debt, earlier)
        posting.adjustment += debt.amount
        posting.exact_adjustment += debt.exact_amount
        last = earlier[-1] if earlier else self._nothing_yet(posting)
        posting.reasons = reasons.between(last, posting, self._prices_changed_at)
        return Draft(posting, debt, earlier)

    def _nothing_yet(self, new: Posting) -> Posting:
        """Stands for an account that was never charged, though its invoice may have been charged to others."""
        in_force = self.invoices[new.origin]
        invoice, as_charged = covering(in_force, new.project_pk, new.provider), None
        for paid in self.charged[new.origin] if invoice else ():
            if covering(in_force, paid.project_pk, paid.provider) == invoice:
                as_charged = paid.invoice
        return Posting(invoice=as_charged, subscription=new.subscription, posted_at=new.posted_at)

    def _taking_back(self, origin: date, account: Account, debt: Owed, earlier: list[Posting]) -> Posting:
        project = self.projects.get(account.project)
        posting = Posting(
            month=self.month,
            origin=origin,
            project_pk=account.project,
            project_name=project.name if project else self._deleted_names.get(account.project, ""),
            provider=account.provider,
            is_unused_invoice=account.is_unused_invoice,
            adjustment=-sum(paid.amount for paid in earlier),
            exact_adjustment=-sum(paid.exact_amount for paid in earlier),
            posted_at=now(),
            sums=dict(debt.sums),
            subscription=bool(project and project.subscription),
            in_credit=bool(self.rates.unit_cost_rule(account.provider, Period.month(origin).last)),
        )
        if invoice := debt.invoice:
            posting.invoice = {"amount": invoice.amount, "from_bills": invoice.from_bills, "spread_by": debt.spread_by}
            if invoice.from_bills:
                posting.invoice["projects"] = sorted(invoice.projects)
        return posting

    @cached_property
    def _deleted_names(self) -> dict[int, str]:
        named = Invoice.objects.filter(month__in=self.origins).values_list("projects", flat=True)
        names = {int(pk): name for projects in named for pk, name in projects.items()}
        return names | {paid.project_pk: paid.project_name for month in self.origins for paid in self.charged[month]}

    @cached_property
    def _prices_changed_at(self) -> int:
        """When stored requests were last priced again. A new rule alone changes none, unless it is a unit cost."""
        changes = PriceChange.objects.all()
        if not self.rates.providers:
            changes = changes.filter(kind=PriceChange.Kind.REPRICED)
        last = changes.order_by("pk").values_list("created_at", flat=True).last()
        return microseconds(last) if last else 0


def _settled(in_force: Sequence[InForce], charged: Sequence[Posting]) -> set[InForce]:
    """The invoices that closed statements have charged in full. Whatever happens to their usage, they are paid."""
    paid: Counter[InForce | None] = Counter()
    for posting in charged:
        paid[covering(in_force, posting.project_pk, posting.provider)] += posting.amount
    return {invoice for invoice in in_force if paid[invoice] == cents.nearest(invoice.amount)}


def _has_changed(debt: Owed, earlier: Sequence[Posting]) -> bool:
    """Changes that cancel out in the account still move money between its users and tags."""
    charged = sum(paid.amount for paid in earlier), sum(paid.exact_amount for paid in earlier)
    last = earlier[-1].sums if earlier else {}
    has_other_spend = any(debt.sums[name] != last.get(name, 0) for name in ("spend", "billed"))
    return has_other_spend or (debt.amount, debt.exact_amount) != charged
