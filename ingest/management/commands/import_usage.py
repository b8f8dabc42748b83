from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.intake import inbox
from ingest.intake.accept import HelpedIntake, Intake
from ingest.management.arguments import project_named
from ingest.management.importing import BATCH_SIZE, MOST_SHOWN, add_import_arguments, audit_hint, given_by
from ingest.management.progress import progress_bar
from ingest.models import Request
from ingest.runtime.helpers import helper_processes
from ingest.sources.files import Importer, files_under


class Command(BaseCommand):
    help = "Imports files or folders of events and the logs of coding agents and relays. Safe to repeat."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        parser.add_argument("--project", required=True, help="created if needed")
        add_import_arguments(parser)

    def handle(self, *args: Any, paths: list[Path], project: str, **options: Any) -> None:
        paths = [path.expanduser() for path in paths]
        if missing := [str(path) for path in paths if not path.exists()]:
            raise CommandError(f"There is no such file or folder: {', '.join(missing)}")
        given = given_by(options)
        target = project_named(project, create=True)
        requests = Request.objects.filter(project=target)
        before = requests.count()
        files = [file for path in paths for file in (files_under(path) if path.is_dir() else [path])]
        with helper_processes() as helpers:
            # With Redis the workers record them, and the inbox must see each batch to know when it is full.
            intake = (
                Intake(target.pk, BATCH_SIZE) if settings.REDIS_URL else HelpedIntake(target.pk, BATCH_SIZE, helpers)
            )
            self.importer = Importer(intake, given, self.complain, options["quota_per_dollar"], options["clock_ahead"])
            self.read(files, set(paths))
        self.summarize(str(target), requests.count() - before)

    def read(self, files: list[Path], named: set[Path]) -> None:
        done, total = 0, sum(file.stat().st_size for file in files)
        with progress_bar("Importing") as show:

            def advance(size: int) -> None:
                nonlocal done
                done += size
                show(done, total)
                inbox.wait_for_room()

            for file in files:
                self.importer.read(file, advance, named=file in named)
            self.importer.intake.flush()

    def complain(self, problem: str) -> None:
        if self.importer.bad <= MOST_SHOWN:
            self.stderr.write(problem)

    def summarize(self, project: str, added: int) -> None:
        done = self.importer
        result = "A worker records them." if settings.REDIS_URL else f"New requests in {project}: {max(added, 0):,}."
        self.stdout.write(f"Files read: {done.files:,}. Reports of calls: {done.intake.accepted:,}. {result}")
        for note in done.relay.notes():
            self.stdout.write(note)
        if done.relay.latest:
            self.stdout.write(audit_hint(done.given.provider))
        if done.undated:
            self.stdout.write(f"Reports that are dated now, since their log gives no time: {done.undated:,}.")
        if done.skipped:
            self.stdout.write(f"Files passed over, since they hold no usage: {done.skipped:,}.")
        if done.bad:
            shown = f" (the first {MOST_SHOWN} are named above)" if done.bad > MOST_SHOWN else ""
            self.stdout.write(f"Lines or files that could not be read: {done.bad:,}{shown}.")
            if not done.intake.accepted:
                raise CommandError("Nothing was imported.")
