import sqlite3
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.models import Project, Request
from tokenbook.backups import BackupError, restore


class Command(BaseCommand):
    help = "Fills the store, SQLite or PostgreSQL, from a file that `backup` wrote. Stop the servers first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="discard everything that the store holds now")

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> None:
        try:
            restore(file, replace=replace)
        except (BackupError, sqlite3.Error, OSError) as error:
            raise CommandError(error) from None
        self.stdout.write(f"Restored {Request.objects.count():,} requests in {Project.objects.count():,} projects.")
