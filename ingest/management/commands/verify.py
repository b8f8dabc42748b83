from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.ledger import verify
from ingest.models import Project


class Command(BaseCommand):
    help = "Recomputes every derived figure from the requests, and exits with 1 on any difference."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--repair", action="store_true", help="correct what differs")

    def handle(self, *args: Any, repair: bool, **options: Any) -> None:
        clean = True
        for project in Project.objects.all():
            findings = verify.verify(project.pk)
            if repair and findings.differences:
                self.stdout.write(f"{project}: repairing {_listed(findings)}")
                verify.repair(project.pk, findings)
                findings = verify.verify(project.pk)
            result = f"differences in {_listed(findings)}" if findings.differences else "no differences"
            self.stdout.write(f"{project}: {findings.checked:,} requests, {result}")
            clean &= not findings.differences
        if not clean:
            raise CommandError("Some figures differ from the requests. Run `verify --repair`.")


def _listed(findings: verify.Findings) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in findings.differences.items())
