from typing import Any

from dashboard.management.statements import MonthCommand
from dashboard.periods import Period
from dashboard.statements import closing


class Command(MonthCommand):
    help = "Reopens a closed month, so that its statement follows its requests and invoices again."

    def run(self, month: Period, options: dict[str, Any]) -> None:
        closing.reopen(month, "reopen_month")
        self.stdout.write(f"Reopened {month}.")
