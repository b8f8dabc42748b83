import socket
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.ledger.verify import adopt_time_zone
from ingest.models import Project
from tokenbook import startup
from tokenbook.server import Server, default_workers

WELCOME = """
These are shown only once.

  Sign in     admin / {password}
  Ingest key  {key}

Send a first request:

  curl {address}/api/v1/events \\
    -H 'Authorization: Bearer {key}' \\
    -H 'Content-Type: application/json' \\
    -d '{{"model": "claude-sonnet-4-6", "usage": {{"input_tokens": 20, "cache_read_input_tokens": 9000, \
"cache_creation_input_tokens": 500, "output_tokens": 300}}}}'
"""


class Command(BaseCommand):
    help = "Migrates, then serves. The first run prints a sign-in and an ingest key."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=default_workers(), help="web processes")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1.")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family, backlog=2048)
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on {host}:{port}: {error}. Choose another with --port.") from None
        try:
            startup.collect_static_files()
        except OSError as error:
            raise CommandError(f"Cannot write the static files to TOKENBOOK_DATA_DIR: {error}") from None
        for project in Project.objects.exclude(time_zone=settings.TIME_ZONE):
            self.stdout.write(f"Summing the days of {project} in {settings.TIME_ZONE}...")
            adopt_time_zone(project.pk, settings.TIME_ZONE)

        if not settings.BASE_URL:
            # On a network, people arrive by names that only TOKENBOOK_BASE_URL could tell.
            settings.ALLOWED_HOSTS.append(host if ip_address(listener.getsockname()[0]).is_loopback else "*")
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        address = settings.BASE_URL or f"http://{shown}:{listener.getsockname()[1]}"
        self.stdout.write(f"Tokenbook is running at {address}")
        if first := startup.first_run():
            self.stdout.write(WELCOME.format(address=address, **first._asdict()))
        self.stdout.flush()
        Server(listener, workers).run()
