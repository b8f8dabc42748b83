from typing import Any

from django.core.management.base import BaseCommand

from ingest.columns import upkeep


class Command(BaseCommand):
    help = "Throws the column copy away, in the data folder or in ClickHouse, and writes it again from the database."

    def handle(self, *args: Any, **options: Any) -> None:
        upkeep.rebuild()
        self.stdout.write("The column copy was written again.")
