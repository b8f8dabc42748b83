from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db.models import Sum

from ingest.ledger.deletion import delete_project, finish_deletions
from ingest.management.arguments import project_named
from ingest.management.confirmation import add_yes_option, confirm
from ingest.management.progress import progress_bar
from ingest.models import Change, DailyRollup, Project


class Command(BaseCommand):
    help = "Deletes a project, such as the demo, with all its data. Safe to interrupt."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        add_yes_option(parser)

    def handle(self, *args: Any, project: str, yes: bool, **options: Any) -> None:
        if not _was_interrupted(project.strip()):
            target = project_named(project)
            if not yes:
                confirm(_warning(target), target.name)
            delete_project(target, "delete_project")
        with progress_bar("Deleting") as show:
            finish_deletions(show)
        self.stdout.write(f"Deleted the project {project}.")


def _was_interrupted(name: str) -> bool:
    """Only the log still knows the name of a project that is being deleted."""
    begun = Change.objects.filter(kind=Change.Kind.DELETED_PROJECT, project_name=name, project__deleted=True)
    return begun.exists() and not Project.objects.filter(name=name).exists()


def _warning(project: Project) -> str:
    requests = DailyRollup.objects.filter(project=project).aggregate(n=Sum("requests", default=0))["n"]
    return f"This deletes {project} for good, with its totals, bills, keys and requests ({requests:,})."
