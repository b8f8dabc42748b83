from typing import Any

from django.core.management.base import BaseCommand, CommandError

from ingest.management.progress import progress_bar
from ingest.runtime.jobs import JobError
from ingest.sources import demo


class Command(BaseCommand):
    help = "Fills a project named demo with two months of generated traffic. Safe to repeat."

    def handle(self, *args: Any, **options: Any) -> None:
        with progress_bar("Generating days") as show:
            try:
                demo.fill(show)
            except JobError as error:
                raise CommandError(str(error)) from error
        self.stdout.write(f"The project {demo.PROJECT} holds generated requests. Choose it in the Overview.")
