from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.bills.errors import BillError
from ingest.bills.files.dates import ORDERS
from ingest.bills.files.reader import MARKS, BillReader, Settings
from ingest.bills.importing import apply_bill, store_bill
from ingest.bills.messages import paragraph, sentence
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
    help = "Imports a biller's CSV, with a row for each request or for each day and model. Safe to repeat."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--project", required=True)
        parser.add_argument("--provider", required=True, help="who sent the bill, as the events name them")
        parser.add_argument("--id-column", default="", help="the header of the requests' ids")
        parser.add_argument("--cost-column", default="", help="the header of the costs")
        parser.add_argument("--rate", type=number, help="the USD that one unit of the bill is worth")
        parser.add_argument("--decimal", default="", choices=MARKS, help="where 1.234 could be read in two ways")
        parser.add_argument("--dates", default="", choices=ORDERS, help="where 01/02/2026 could be read in two ways")

    def handle(self, *args: Any, file: Path, project: str, provider: str, **options: Any) -> None:
        file, provider, target = file.expanduser(), provider_id(provider), project_named(project)
        if not (0 < len(provider) <= MAX_NAME and provider.isprintable()):
            raise CommandError(f"--provider has 1 to {MAX_NAME} printable characters.")
        if not file.is_file():
            raise CommandError(f"There is no such file: {file}")
        try:
            settings = Settings(**{name: options[name] for name in Settings._fields})
            reader = BillReader(lambda: file.open("rb"), settings)
            bill, new = store_bill(target.pk, provider, file.name.encode(errors="replace").decode(), reader)
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}") from None
        except BillError as error:
            option = f" Use --{error.setting.replace('_', '-')}." if error.setting else ""
            header = f" The columns are: {', '.join(error.header)[:2000]}." if error.header else ""
            raise CommandError(f"Nothing was imported. {error}{option}{header}") from None
        with progress_bar("Matching") as show:
            apply_bill(bill.pk, show)
        self.stdout.write(paragraph(bill.notes) if new else "This bill was imported before, so nothing changed.")
        self.summarize(Bill.objects.get(pk=bill.pk), reader)

    def summarize(self, bill: Bill, reader: BillReader) -> None:
        self.stdout.write(f"Rows: {bill.rows:,}, for ${usd_text(bill.amount)}.")
        if bill.daily:
            self.stdout.write("The Billing page compares them by day and model.")
        else:
            self.stdout.write(f"Matched to a request: {bill.matched:,}, for ${usd_text(bill.matched_amount)}.")
        if bill.unmatched:
            waiting = f"{bill.unmatched:,}, for ${usd_text(bill.unmatched_amount)}"
            self.stdout.write(f"With no request of {bill.provider} so far: {waiting}. The Billing page lists them.")
        if bill.replaced:
            self.stdout.write(f"Replaced by a later bill: {bill.replaced:,}, for ${usd_text(bill.replaced_amount)}.")
        for problem in reader.problems:
            self.stderr.write(sentence(problem))
        if reader.bad_rows:
            self.stdout.write(f"Rows that could not be read: {reader.bad_rows:,}.")
