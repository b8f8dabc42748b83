"""What the commands about invoices and closing share."""

from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from dashboard.formatting import dollars
from dashboard.periods import Period
from dashboard.statements import cents
from dashboard.statements.closing import ClosingError
from dashboard.statements.invoices import InvoiceError
from ingest.columns.stores import Unavailable
from ingest.ledger.statement_months import StatementMonths
from ingest.management.arguments import project_named
from ingest.models import Project
from ingest.models.projects import ledger_time_zone
from pricing.money import to_usd


class MonthCommand(BaseCommand):
    """Takes a month, and reads it in the server's time zone whatever this shell's is."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("month", metavar="YYYY-MM")

    def handle(self, *args: Any, month: str, **options: Any) -> None:
        settings.TIME_ZONE = ledger_time_zone()
        timezone.get_default_timezone.cache_clear()  # type: ignore[attr-defined]
        try:
            period = Period.month_named(month)
        except ValueError as error:
            raise CommandError(str(error)) from None
        try:
            self.run(period, options)
        except (ClosingError, InvoiceError, Unavailable) as error:
            raise CommandError(str(error)) from None

    def run(self, month: Period, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def say_if_closed(self, month: Period) -> None:
        calendar = StatementMonths(ledger_time_zone())
        if month.first in calendar.closed:
            later = Period.month(calendar.first_open_after(month.first))
            self.stdout.write(f"{month} is closed, so any difference is an adjustment in {later}.")


def add_invoice_options(parser: CommandParser) -> None:
    parser.add_argument("--provider", required=True, metavar="NAME", help="as it appears in Logs")
    parser.add_argument(
        "--project",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="by default, every project that no other invoice names",
    )


def real_projects(names: list[str]) -> list[Project]:
    projects = list(map(project_named, names))
    if any(project.generated for project in projects):
        raise CommandError("The demo's spend is not real, so it has no invoices.")
    return projects


def in_dollars(whole_cents: int) -> str:
    return dollars(to_usd(whole_cents * cents.CENT))
