"""What the commands that set a unit cost, a rate or a currency share. They check input with the pages' forms."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.core.management.base import BaseCommand, CommandError, CommandParser

from dashboard import real_money
from ingest.ledger.unit_costs import apply_unit_costs
from ingest.management.progress import progress_bar
from pricing.changes import RuleSummary
from pricing.exchange import ExchangeError
from pricing.models import PriceRule

Form = TypeVar("Form", bound=forms.Form)


def add_since(parser: CommandParser) -> None:
    parser.add_argument("--since", metavar="YYYY-MM-DD", help="from this UTC day; by default, for all dates")


def checked(form: Callable[[dict[str, Any]], Form], given: dict[str, Any]) -> Form:
    filled = form(given)
    if not filled.is_valid():
        raise CommandError(" ".join(f"{name}: {errors[0]}" for name, errors in filled.errors.items()))
    return filled


def save_and_apply(command: BaseCommand, rules: list[PriceRule], author: str) -> None:
    """The work is queued as a job too, so that the server finishes it if the command is killed."""
    try:
        job = real_money.save(rules, author)
    except ExchangeError as error:
        raise CommandError(str(error)) from None
    for summary in map(RuleSummary.of, rules):
        command.stdout.write(f"{summary.subject()}: {summary.effect()}.")
    if job:
        with progress_bar("Converting") as show:
            outcome = apply_unit_costs(show)
        command.stdout.write(f"Stored requests brought up to date: {outcome['requests_changed']:,}.")
