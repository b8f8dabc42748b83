from typing import Any

from django.core.management.base import CommandError, CommandParser

from dashboard.management.statements import MonthCommand, add_invoice_options, in_dollars
from dashboard.periods import Period
from dashboard.statements import cents, invoices
from ingest.models import Invoice
from pricing.names import provider_id


class Command(MonthCommand):
    help = "Removes an invoice. Name the provider and projects that it was recorded with."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_invoice_options(parser)

    def run(self, month: Period, options: dict[str, Any]) -> None:
        recorded = Invoice.objects.filter(month=month.first).order_by("provider", "pk")
        wanted = provider_id(options["provider"]), sorted({name.strip() for name in options["project"]})
        for invoice in recorded:
            if (invoice.provider, invoices.project_names(invoice)) == wanted:
                invoices.remove(invoice, "remove_invoice")
                self.stdout.write(f"Removed {in_dollars(cents.nearest(invoice.amount))} from {_named(invoice)}.")
                self.say_if_closed(month)
                return
        raise CommandError(f"{month} has no such invoice. It has: {'; '.join(map(_named, recorded)) or 'none'}.")


def _named(invoice: Invoice) -> str:
    return f"{invoice.provider} ({', '.join(invoices.project_names(invoice)) or 'every project'})"
