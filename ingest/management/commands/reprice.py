import re
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.template.defaultfilters import pluralize

from ingest.ledger.reprice import reprice
from ingest.management.progress import progress_bar
from ingest.runtime.helpers import helper_processes
from pricing.money import usd_text


class Command(BaseCommand):
    help = "Prices stored requests again, by the rates now on record for their time. Safe to repeat."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--month", metavar="YYYY-MM", help="by default, every month")
        parser.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")

    def handle(self, *args: Any, month: str | None, dry_run: bool, **options: Any) -> None:
        if month is not None and not re.fullmatch(r"[12][0-9]{3}-(0[1-9]|1[0-2])", month):
            raise CommandError(f"--month is written YYYY-MM, not {month!r}.")
        with helper_processes() as helpers, progress_bar("Repricing") as show:
            outcome = reprice(month or "", "reprice", dry_run, show, helpers)
        for change in outcome.models:
            before = "unpriced" if change.unpriced_before == change.requests else f"${usd_text(change.cost_before)}"
            after = "unpriced" if change.unpriced_after == change.requests else f"${usd_text(change.cost_after)}"
            requests = f"{change.requests:,} request{pluralize(change.requests)}"
            self.stdout.write(f"{change.provider} {change.model}: {requests}, {before} -> {after}")
        self.stdout.write(f"{'Would change' if dry_run else 'Changed'} {outcome.total}.")
