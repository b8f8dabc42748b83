from typing import Any

from django.core.management.base import CommandParser

from dashboard.management.money_rules import checked
from dashboard.management.statements import MonthCommand, add_invoice_options, in_dollars, real_projects
from dashboard.periods import Period
from dashboard.statements import cents, invoices
from dashboard.statements.forms import InvoiceForm
from ingest.models import DailyRollup
from pricing.exchange import USD


class Command(MonthCommand):
    help = "Records what a provider charged for a month. It replaces an invoice for the same provider and projects."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("amount", help="the month's total, or a subscription's fee; a credit is negative")
        add_invoice_options(parser)
        parser.add_argument("--currency", default=USD, metavar="CODE", help="converted at the month's exchange rate")

    def run(self, month: Period, options: dict[str, Any]) -> None:
        given = options | {"projects": real_projects(options["project"])}
        invoice = checked(lambda data: InvoiceForm(data, month), given).invoice()
        replaced = invoices.record(invoice, "record_invoice")
        projects = ", ".join(invoices.project_names(invoice)) or "every project"
        amount = in_dollars(cents.nearest(invoice.amount))
        self.stdout.write(f"Recorded {amount} from {invoice.provider} for {month} ({projects}).")
        if replaced and replaced.amount != invoice.amount:
            self.stdout.write(f"It replaces the invoice of {in_dollars(cents.nearest(replaced.amount))}.")
        self.say_if_closed(month)

        days = DailyRollup.objects.filter(day__range=month, project__generated=False, project__deleted=False)
        if invoice.projects:
            days = days.filter(project_id__in=invoice.project_ids)
        if not days.filter(provider=invoice.provider).exists():
            in_use = ", ".join(days.order_by("provider").values_list("provider", flat=True).distinct()[:20]) or "none"
            self.stderr.write(f"It has no recorded usage, so it gets a line of its own. Providers in use: {in_use}.")
