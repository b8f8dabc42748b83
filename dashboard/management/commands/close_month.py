from typing import Any

from django.core.management.base import CommandParser

from dashboard.management.statements import MonthCommand, in_dollars
from dashboard.periods import Period
from dashboard.statements import closing
from dashboard.statements.doubts import doubts
from dashboard.statements.postings import statement_of
from dashboard.statements.scope import WHOLE
from ingest.runtime.sql import snapshot


class Command(MonthCommand):
    help = "Closes a month for every project but the demo. Its statement then never changes."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="only give the total, and list what is doubtful")

    def run(self, month: Period, options: dict[str, Any]) -> None:
        if options["dry_run"]:
            with snapshot():
                statement = statement_of(month.first, WHOLE)
                closing.check(statement)
                doubtful = doubts(statement)
            self.stdout.write(f"{month} would close at {in_dollars(statement.total)}.")
        else:
            statement, doubtful = closing.close(month, "close_month")
            self.stdout.write(f"Closed {month} at {in_dollars(statement.total)}.")
        for doubt in doubtful:
            self.stderr.write(f"Doubtful: {doubt.sentence}")
