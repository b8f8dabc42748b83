from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from dashboard.management.money_rules import checked
from dashboard.real_money import DisplayForm
from pricing.rules import choose_currency


class Command(BaseCommand):
    help = "Chooses the currency that pages show. Exports and the API stay in USD."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("currency", help="USD, or one that has an exchange rate")

    def handle(self, *args: Any, **options: Any) -> None:
        code = checked(DisplayForm, options).cleaned_data["currency"]
        choose_currency(code, "set_currency")
        self.stdout.write(f"Money is now shown in {code}.")
