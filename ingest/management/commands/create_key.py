from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from ingest.management.arguments import project_named
from ingest.models import Key


class Command(BaseCommand):
    help = "Prints a new key. Creates the project if needed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--scope", choices=Key.Scope.values, default=Key.Scope.INGEST.value)

    def handle(self, *args: Any, project: str, scope: str, **options: Any) -> None:
        self.stdout.write(Key.issue(project_named(project, create=True), scope, by="create_key"))
