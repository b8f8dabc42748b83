from collections import Counter
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.ledger import verify


class Command(BaseCommand):
    help = "Recomputes every derived figure from the requests, and exits with 1 on any difference."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--repair", action="store_true", help="correct what differs")

    def handle(self, *args: Any, repair: bool, **options: Any) -> None:
        by_project, surplus = verify.verify_all()
        clean = True
        for project, findings in by_project.items():
            if repair and findings.differences:
                self.stdout.write(f"{project}: repairing {_listed(findings.differences)}")
                verify.repair(project.pk, findings)
                findings = verify.verify(project.pk)
            result = f"differences in {_listed(findings.differences)}" if findings.differences else "no differences"
            self.stdout.write(f"{project}: {findings.checked:,} requests, {result}")
            clean &= not findings.differences
        for index, rows in surplus.items():
            if repair:
                index.delete_surplus(rows)
            verb = "Deleted" if repair else "Found"
            self.stdout.write(f"{verb} {len(rows):,} {index.name} that belong to no request.")
            clean &= repair
        if not clean:
            raise CommandError("Some figures differ from the requests. Run `verify --repair`.")


def _listed(differences: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in differences.items())
