from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.ledger.pruning import prune
from ingest.management.arguments import project_named
from ingest.models import Project
from ingest.times import days_ago


class Command(BaseCommand):
    help = "Deletes old requests for good. Daily and monthly totals stay as they are."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--older-than", type=int, required=True, metavar="DAYS")
        parser.add_argument("--project", help="only this one")

    def handle(self, *args: Any, older_than: int, project: str | None, **options: Any) -> None:
        if older_than < 1:
            raise CommandError("--older-than must be at least 1 day.")
        for each in Project.objects.all() if project is None else [project_named(project)]:
            requests = prune(each.pk, days_ago(older_than), by="prune")
            self.stdout.write(f"{each}: pruned {requests:,} requests")
