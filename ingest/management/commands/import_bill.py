from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.bills.errors import BillError
from ingest.bills.files.dates import ORDERS
from ingest.bills.files.reader import BillReader
from ingest.bills.files.settings import MARKS, NEGATIVES, Settings
from ingest.bills.importing import OUTCOMES, Outcome, apply_bill, importing_by_command, store_bill
from ingest.bills.messages import sentence, split_notes
from ingest.bills.summary import Summary
from ingest.calls.event import MAX_NAME
from ingest.management.arguments import project_named
from ingest.management.progress import progress_bar
from ingest.models import Bill
from pricing.money import usd_text
from pricing.names import provider_id


def number(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:
        raise ValueError(text) from None


class Command(BaseCommand):
    help = (
        "Imports a biller's CSV, .xlsx or ZIP, with a row for each request or for each day and model. Safe to repeat."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--project", required=True)
        parser.add_argument("--provider", required=True, help="who sent the bill, as the events name them")
        parser.add_argument("--dry-run", action="store_true", help="show how the file is read, and import nothing")
        parser.add_argument("--sheet", default="", help="the workbook's sheet, or the file in the ZIP")
        parser.add_argument("--id-column", default="", help="the header of the requests' ids; none for a daily bill")
        parser.add_argument("--cost-column", default="", help="the header of the costs")
        parser.add_argument("--rate", type=number, help="the USD that one unit of the bill is worth")
        parser.add_argument("--decimal", default="", choices=MARKS, help="where 1.234 could be read in two ways")
        parser.add_argument("--dates", default="", choices=ORDERS, help="where 01/02/2026 could be read in two ways")
        parser.add_argument("--time-zone", default="", help="of times that name none, such as Asia/Shanghai or UTC+8")
        parser.add_argument("--refund-word", default="", help="the cell that marks a refund, or none")
        parser.add_argument("--negative", default="", choices=NEGATIVES, help="what negative amounts are")

    def handle(self, *args: Any, file: Path, project: str, provider: str, dry_run: bool, **options: Any) -> None:
        file, provider, target = file.expanduser(), provider_id(provider), project_named(project)
        if not (0 < len(provider) <= MAX_NAME and provider.isprintable()):
            raise CommandError(f"--provider has 1 to {MAX_NAME} printable characters.")
        if not file.is_file():
            raise CommandError(f"There is no such file: {file}")
        try:
            settings = Settings(**{name: options[name] for name in Settings._fields})
            summary = Summary(provider, BillReader(lambda: file.open("rb"), settings))
            if dry_run:
                self.describe(summary)
                self.stdout.write("This was a dry run, so nothing was imported.")
                return
            name = file.name.encode(errors="replace").decode()
            with importing_by_command(target.pk):
                bill, outcome = store_bill(target.pk, name, summary, by="import_bill")
                with progress_bar("Matching") as show:
                    apply_bill(bill.pk, show)
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}") from None
        except BillError as error:
            option = f" Use --{error.setting.replace('_', '-')}." if error.setting else ""
            choices = f" The choices are: {', '.join(error.choices)[:2000]}." if error.choices else ""
            raise CommandError(f"Nothing was imported. {error}{option}{choices}") from None
        if outcome is not Outcome.NEW:
            self.stdout.write(str(OUTCOMES[outcome]))
        if outcome is Outcome.UNCHANGED:
            self.stdout.write(f"Rows: {bill.rows:,}, for ${usd_text(bill.amount)}.")
            self.list_bad_rows(summary.reader)
        else:
            self.describe(summary)
        self.describe_matches(Bill.objects.get(pk=bill.pk))

    def describe(self, summary: Summary) -> None:
        notes, warnings = split_notes(summary.notes)
        for line in (notes, f"Rows: {summary.rows:,}, for ${usd_text(summary.amount)}.", *warnings):
            self.stdout.write(line)
        self.list_bad_rows(summary.reader)

    def list_bad_rows(self, reader: BillReader) -> None:
        for problem in reader.problems:
            self.stderr.write(sentence(problem))
        if reader.bad_rows:
            self.stdout.write(f"Rows that could not be read: {reader.bad_rows:,}.")

    def describe_matches(self, bill: Bill) -> None:
        if bill.daily:
            self.stdout.write("The Billing page compares them by day and model.")
        else:
            self.stdout.write(f"Matched to a request: {bill.matched:,}, for ${usd_text(bill.matched_amount)}.")
        if bill.unmatched:
            waiting = f"{bill.unmatched:,}, for ${usd_text(bill.unmatched_amount)}"
            self.stdout.write(f"With no request of {bill.provider} so far: {waiting}. The Billing page lists them.")
        if bill.replaced:
            self.stdout.write(f"Replaced by a later bill: {bill.replaced:,}, for ${usd_text(bill.replaced_amount)}.")
