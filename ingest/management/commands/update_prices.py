from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.runtime.jobs import JobError
from ingest.sources import catalog


class Command(BaseCommand):
    help = "Fetches the current price catalog. Running servers use it from their next event on."

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--url", default=catalog.URL, help="by default, %(default)s")
        source.add_argument("--file", type=Path, help="a saved copy, for a server with no way out")

    def handle(self, *args: Any, url: str, file: Path | None, **options: Any) -> None:
        author = "update_prices"
        try:
            models = catalog.install(file.read_bytes(), author) if file else catalog.update(author, url)
        except (OSError, JobError) as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"Models in the new catalog: {models:,}. Run `reprice` to apply it to stored requests.")
