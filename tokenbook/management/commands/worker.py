from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from tokenbook import startup


class Command(BaseCommand):
    help = "The Celery worker with its schedule. Run as many as you like, on any hosts."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--processes", type=int, default=3, help="a long job occupies one (default: 3)")

    def handle(self, *args: Any, processes: int, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("A worker needs REDIS_URL. Without it, `serve` does the worker's part itself.")
        if processes < 1:
            raise CommandError("--processes must be at least 1.")
        from tokenbook.celery import app

        self.stdout.write(f"The worker is running with {processes} processes.")
        self.stdout.flush()
        startup.prepare_to_fork()
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", "--beat", f"--concurrency={processes}", *alone])
