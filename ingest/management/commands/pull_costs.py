from datetime import date
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.bills.cost_apis.days import last_finished_day, unbroken_runs
from ingest.bills.cost_apis.pull import APIS, PulledMonth, default_since, pull, pulled_bills
from ingest.bills.cost_apis.storing import PulledBills
from ingest.management.arguments import project_named
from ingest.management.importing import checked_name
from ingest.runtime.pulling import PullError
from pricing.money import usd_text
from pricing.names import provider_id

EARLIEST = date(2020, 1, 1)  # before any of the APIs


class Command(BaseCommand):
    help = "Pulls a provider's daily costs as daily bills. Safe to repeat. The key comes from " + ", ".join(
        api.key_variable for api in APIS.values()
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("api", type=str.lower, choices=APIS)
        parser.add_argument("--project", required=True, help="the one that has your requests to this provider")
        day: dict[str, Any] = {"type": date.fromisoformat, "metavar": "YYYY-MM-DD"}
        parser.add_argument("--since", **day, help="in UTC; by default the first of last month, or the last pull")
        parser.add_argument("--until", **day, help="included; by default the last day that has finished")
        part = parser.add_mutually_exclusive_group()
        part.add_argument("--workspace", default="", metavar="ID", help="only this workspace, or OpenAI project")
        part.add_argument("--account", default="", metavar="NAME", help="your name for one of several organizations")
        parser.add_argument("--provider", default="", help="as the events name it, if that is not the API's name")
        parser.add_argument("--url", default="", help="an address in place of the provider's, such as a gateway's")

    def handle(self, *args: Any, api: str, project: str, url: str, **options: Any) -> None:
        provider, workspace, account = (
            checked_name(options[name].strip(), f"--{name}") for name in ("provider", "workspace", "account")
        )
        has_stored = False
        try:
            source = APIS[api](url, workspace, self.stderr.write)
            bills = pulled_bills(project_named(project), provider_id(provider or api), source, account)
            first, last = _days_asked(bills, options["since"], options["until"])
            for month in pull(source, bills, first, last):
                has_stored |= bool(month.days)
                self.describe(month, workspace)
        except PullError as error:
            kept = "The months above are stored. Run it again for the rest." if has_stored else "Nothing has changed."
            raise CommandError(f"{error} {kept}") from None
        if not has_stored:
            raise CommandError(f"{source.name} reported none of the days from {first} to {last}. Nothing has changed.")

    def describe(self, month: PulledMonth, workspace: str) -> None:
        if stored := month.stored:
            counts = f"Days: {len(month.days)}. New: {len(stored.new)}. Revised: {len(stored.revised)}"
            by = f", by {_dollars(stored.revised_by)}" if stored.revised else ""
            self.stdout.write(f"{_spans(month.days)}: {_dollars(month.amount)}. {counts}{by}.")
            for bill in stored.outranked_by:
                self.stdout.write(f"{bill.name} came later, and counts in place of the days that it holds.")
        if month.missing:
            self.stdout.write(f"Not reported, and so left as they were: {_spans(month.missing)}.")
        if month.other_workspaces and not month.amount:
            others = ", ".join(month.other_workspaces[:20])
            self.stderr.write(f"{workspace} has no cost on those days. These have: {others}.")


def _days_asked(bills: PulledBills, since: date | None, until: date | None) -> tuple[date, date]:
    finished = last_finished_day()
    if min(since or finished, until or finished) < EARLIEST:
        raise CommandError(f"No cost is reported from before {EARLIEST}.")
    if since and until and since > until:
        raise CommandError("--since is after --until.")
    if since and since > finished:
        raise CommandError(f"Only finished days are pulled, and the last of them is {finished}, in UTC.")
    last = min(until or finished, finished)
    return since or default_since(bills, last), last


def _dollars(ticks: int) -> str:
    """Every digit, and at least the cents."""
    whole, _, fraction = usd_text(abs(ticks)).partition(".")
    return f"{'-' if ticks < 0 else ''}${int(whole):,}.{fraction:0<2}"


def _spans(days: list[date]) -> str:
    """Such as "2026-12-01 to 2026-12-05, 2026-12-09"."""
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in unbroken_runs(days))
