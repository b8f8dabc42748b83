from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from dashboard.management.money_rules import add_since, checked, save_and_apply
from dashboard.real_money import UnitCostForm


class Command(BaseCommand):
    help = "Says what a provider's credit costs, as in `set_unit_cost a-relay 1 CNY`. Stored spend follows."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("provider")
        parser.add_argument("paid", help="what you pay")
        parser.add_argument("currency", help="that you pay in, such as CNY")
        parser.add_argument("--credit", default="1", help="the dollars of credit that this buys; 1 by default")
        parser.add_argument("--per-usd", metavar="RATE", help="what 1 USD is worth, if the currency has no rate yet")
        add_since(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        save_and_apply(self, checked(UnitCostForm, options).rules(), "set_unit_cost")
