"""Which projects a month of daily bills is the invoice of.

Bills are kept in one project, but a provider bills an organization, which several projects may share. Nothing in a
bill names those projects, so recorded spend decides. What a closed statement has decided stands.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dashboard.statements.billed_months import BilledMonth
from ingest.models import Posting

Spend = Mapping[int, int]  # by project, at one provider; only of those that have no recorded invoice


class BillInvoice(NamedTuple):
    projects: frozenset[int]  # none for all that no other invoice names
    amount: int


def bill_invoices(bills: Sequence[BilledMonth], spend: Spend, charged: Sequence[Posting]) -> list[BillInvoice]:
    """For one provider and month. `charged` is what closed statements have charged for them."""
    latest = {posting.project_pk: posting for posting in charged}.values()
    decided = {
        BillInvoice(frozenset(invoice.get("projects", [posting.project_pk])), invoice["amount"])
        for posting in latest
        if (invoice := posting.invoice) and invoice["from_bills"]
    }
    found = [invoice for copies in _copies(bills) for invoice in _once(copies, spend, decided)]

    shared = [invoice for invoice in found if _for_all(invoice) in decided]
    if not shared:
        were_charged_apart = any(posting.sums.get("spend") and not posting.invoice for posting in latest)
        undecided = [invoice for invoice in found if not (were_charged_apart and invoice in decided)]
        shared = _holding_the_rest(undecided, bills, spend)
    return [_for_all(invoice) if invoice in shared[:1] else invoice for invoice in found]


def _for_all(invoice: BillInvoice) -> BillInvoice:
    return invoice._replace(projects=frozenset())


def _copies(bills: Sequence[BilledMonth]) -> list[list[BilledMonth]]:
    """Those that look like one bill are together, the latest read first."""
    groups: list[list[BilledMonth]] = []
    for bill in sorted(bills, key=lambda bill: -bill.read_at):
        if same := next((group for group in groups if _look_alike(group[0], bill)), None):
            same.append(bill)
        else:
            groups.append([bill])
    return groups


def _look_alike(one: BilledMonth, other: BilledMonth) -> bool:
    """Some days may differ, since the provider may have revised them between two readings."""
    columns = [{account.partition(":")[0] for account in bill.accounts} for bill in (one, other)]
    if columns[0] & columns[1] and one.accounts.isdisjoint(other.accounts):
        return False
    agreeing = one.days.items() & other.days.items()
    return 2 * len(agreeing) > len(one.days.keys() | other.days.keys())


def _once(copies: Sequence[BilledMonth], spend: Spend, decided: set[BillInvoice]) -> Iterator[BillInvoice]:
    """Equal bills count once, unless the projects spent enough for each to have had its own."""
    apart = [BillInvoice(frozenset([bill.project]), bill.amount) for bill in copies]
    joint = BillInvoice(frozenset(bill.project for bill in copies), copies[0].amount)
    spent = sum(spend.get(project, 0) for project in joint.projects)
    fits_apart = abs(sum(bill.amount for bill in copies) - spent) < abs(joint.amount - spent)
    if decided.isdisjoint([joint, _for_all(joint)]) and (fits_apart or decided.issuperset(apart)):
        yield from apart
    else:
        yield joint


def _holding_the_rest(invoices: Sequence[BillInvoice], bills: Sequence[BilledMonth], spend: Spend) -> list[BillInvoice]:
    """Those that exceed their own projects' spend by about what the projects with no bills spent, the closest first."""
    billed = {bill.project for bill in bills}
    rest = sum(amount for project, amount in spend.items() if project not in billed)
    of_organizations = {bill.project for bill in bills if bill.is_of_organization}

    def unexplained(invoice: BillInvoice) -> int:
        return invoice.amount - sum(spend.get(project, 0) for project in invoice.projects) - rest

    def fits(invoice: BillInvoice) -> bool:
        if invoice.projects & of_organizations:  # which may also have usage that nobody records
            return -2 * unexplained(invoice) < rest
        return 2 * abs(unexplained(invoice)) < rest

    return sorted(filter(fits, invoices), key=lambda invoice: abs(unexplained(invoice))) if rest > 0 else []
