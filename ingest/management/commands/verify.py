from collections import Counter
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.columns import check
from ingest.ledger import key_index, verify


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
        verb = "Mended" if repair else "Found"
        if surplus:
            if repair:
                key_index.delete_surplus(surplus)
            self.stdout.write(f"{verb} {len(surplus):,} keys that belong to no request.")
            clean &= repair
        if wrong := check.differences():
            if repair:
                check.repair(wrong)
            self.stdout.write(f"{verb} {len(wrong):,} blocks of the column copy that differ from the requests.")
            clean &= repair
        if not clean:
            raise CommandError("Some figures differ from the requests. Run `verify --repair`.")


def _listed(differences: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in differences.items())
