from contextlib import suppress
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db.models import Q

from dashboard import erasure
from dashboard.statements.closing import erase_from_statements
from ingest.calls.event import MAX_NAME
from ingest.ledger.deletion import finish_deletions
from ingest.ledger.erasure import ERASED, EndUser
from ingest.management.arguments import project_named
from ingest.management.confirmation import add_yes_option, confirm
from ingest.models import Project, ProjectDeleted


class Command(BaseCommand):
    help = f"Replaces an end user's label with {ERASED} wherever it is stored. Totals stay. Safe to repeat."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("label", help="the requests' `user`, exactly as Logs shows it")
        parser.add_argument(
            "--tag", action="append", default=[], metavar="NAME", help="also where it is this tag's value"
        )
        parser.add_argument("--project", help="only in this one")
        add_yes_option(parser)

    def handle(self, *args: Any, label: str, tag: list[str], project: str | None, yes: bool, **options: Any) -> None:
        _check(label, tag)
        end_user = EndUser(label, ("user", *sorted({f"tag:{name}" for name in tag})))
        projects = Project.objects.all() if project is None else [project_named(project)]
        if not yes:
            where = "every project" if project is None else project
            confirm(f"This erases {label} from {where} for good, and removes any budget for it.", label)
        for each in projects:
            with suppress(ProjectDeleted):
                self.erase(each, end_user)
        if project is None:  # deleted projects may still hold it
            finish_deletions()
            if entries := erasure.erase_from_log(Q(project=None), end_user):
                self.stdout.write(f"Deleted projects: erased from log entries ({entries:,})")
            if months := erase_from_statements(None, end_user):
                self.stdout.write(f"Deleted projects: erased from closed statements ({months:,})")

    def erase(self, project: Project, end_user: EndUser) -> None:
        found = erasure.erase(project, end_user, "erase_end_user")
        listed = ", ".join(f"{name} ({count:,})" for name, count in found.items())
        self.stdout.write(f"{project}: erased from {listed}" if found else f"{project}: not found")
        for name in erasure.tags_with_label(project, end_user):
            self.stderr.write(f"{project}: the tag {name} has the same value. To erase that too, add --tag {name}.")
        if erasure.names_a_session(project, end_user):
            self.stderr.write(f"{project}: a session has the same id. Ids are not labels, and stay until pruned.")


def _check(label: str, tags: list[str]) -> None:
    if not 0 < len(label) <= MAX_NAME:
        raise CommandError(f"A label has 1 to {MAX_NAME} characters. Copy it from Logs, where a longer one is cut.")
    if label == ERASED:
        raise CommandError(f"{ERASED} is what erased labels become.")
    try:
        "".join([label, *tags]).encode()
    except UnicodeEncodeError:
        raise CommandError("The label or a tag's name is not UTF-8.") from None
