from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db.models import Sum

from ingest.ledger.deletion import delete_project, finish_deletions
from ingest.management.arguments import project_named
from ingest.management.confirmation import add_yes_option, confirm
from ingest.management.progress import progress_bar
from ingest.models import DailyRollup


class Command(BaseCommand):
    help = "Deletes a project, such as the demo, with all its data. If it is interrupted, the server finishes it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        add_yes_option(parser)

    def handle(self, *args: Any, project: str, yes: bool, **options: Any) -> None:
        target = project_named(project)
        if not yes:
            requests = DailyRollup.objects.filter(project=target).aggregate(n=Sum("requests", default=0))["n"]
            warning = f"This deletes {target} for good, with its totals, bills, keys and requests ({requests:,})."
            confirm(warning, target.name)
        delete_project(target, "delete_project")
        with progress_bar("Deleting") as show:
            finish_deletions(show)
        self.stdout.write(f"Deleted the project {target}.")
