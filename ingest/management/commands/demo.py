from typing import Any

from django.core.management.base import BaseCommand, CommandError
from rich.console import Console
from rich.progress import Progress

from ingest.jobs import JobError
from ingest.sources import demo


class Command(BaseCommand):
    help = "Fills a project named demo with two months of generated traffic. Safe to repeat."

    def handle(self, *args: Any, **options: Any) -> None:
        with Progress(console=Console(stderr=True)) as bar:
            days = bar.add_task("Generating days", total=demo.DAYS)
            try:
                count = demo.fill(lambda done, _: bar.update(days, completed=done))
            except JobError as error:
                raise CommandError(str(error)) from error
        self.stdout.write(f"The project {demo.PROJECT} holds {count:,} generated requests. Choose it in the Overview.")
