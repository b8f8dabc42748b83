import signal
import sqlite3
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from tokenbook.backups import BackupError, back_up


class Command(BaseCommand):
    help = "Writes a consistent copy of the SQLite store to a new file. The server can keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit("The backup was stopped."))  # so that its draft is deleted
        try:
            back_up(file)
        except BackupError as error:
            raise CommandError(error) from None
        except (OSError, sqlite3.Error) as error:
            raise CommandError(f"Cannot write {file}: {getattr(error, 'strerror', error)}.") from None
        self.stdout.write(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")
