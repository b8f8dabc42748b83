from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from dashboard.management.money_rules import add_since, checked
from dashboard.pages.prices.forms import FactorForm
from pricing.changes import RuleSummary
from pricing.rules import save_rules


class Command(BaseCommand):
    help = "Says what a provider should bill, as a multiple of list prices: `set_multiplier a-relay 0.3`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("provider")
        parser.add_argument("multiplier", help="0.3 is 70%% below list prices, and 1 ends an earlier one")
        add_since(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        rule = checked(FactorForm, options).rule()
        save_rules([rule], "set_multiplier")
        summary = RuleSummary.of(rule)
        self.stdout.write(f"{summary.subject()}: {summary.effect()}. Run `reprice` to apply this to stored requests.")
