from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.runtime.jobs import JobError
from ingest.sources import catalog


class Command(BaseCommand):
    help = "Fetches both price lists, genai-prices and LiteLLM's. Running servers use them from their next event on."

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--url", action="append", help="a mirror of either list; give it twice for both")
        source.add_argument("--file", action="append", type=Path, help="a saved copy of either list; likewise")

    def handle(self, *args: Any, url: list[str] | None, file: list[Path] | None, **options: Any) -> None:
        author = "update_prices"
        try:
            if file:
                models = sum(catalog.install(path.read_bytes(), author) for path in file)
            elif url:
                models = sum(catalog.fetch(author, address) for address in url)
            else:
                models = catalog.update(author, catalog.URL, catalog.LITELLM_URL)
        except (OSError, JobError) as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"Models in the new catalog: {models:,}. Run `reprice` to apply it to stored requests.")
