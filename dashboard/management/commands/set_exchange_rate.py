from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from dashboard.management.money_rules import add_since, checked, save_and_apply
from dashboard.real_money import ExchangeRateForm


class Command(BaseCommand):
    help = "Says what 1 USD is worth in another currency, as in `set_exchange_rate CNY 7.2`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("currency", help="such as CNY")
        parser.add_argument("per_usd", help="what 1 USD is worth in it")
        add_since(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        save_and_apply(self, checked(ExchangeRateForm, options).rules(), "set_exchange_rate")
