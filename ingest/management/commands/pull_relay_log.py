from collections import Counter
from datetime import date
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from ingest.calls.relay_row import QUOTA_PER_DOLLAR
from ingest.intake import inbox
from ingest.intake.accept import Intake
from ingest.management.arguments import project_named
from ingest.management.importing import BATCH_SIZE, MOST_SHOWN, add_import_arguments, audit_hint, given_by
from ingest.management.progress import progress_bar
from ingest.models import Request
from ingest.runtime.pulling import PullError, secret_in
from ingest.sources.relays.log import RelayLog
from ingest.sources.relays.pull import KEY_LOG_ROWS, TOKEN_VARIABLE, Relay, site_of
from ingest.times import days_ago, now
from pricing.times import microseconds, utc_midnight

DEFAULT_DAYS = 31
_SETTLED_MICROSECONDS = 5 * 10**6  # after which no row of that second is still being written


class Command(BaseCommand):
    help = f"Imports your log from a relay, with the token in {TOKEN_VARIABLE}. Safe to repeat."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "url", metavar="URL", help="the relay's address; its host is the provider unless one is named"
        )
        parser.add_argument("--project", required=True, help="created if needed")
        parser.add_argument("--user-id", type=int, help="your numeric id at the relay, which new-api asks for")
        parser.add_argument(
            "--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help=f"in UTC; {DEFAULT_DAYS} days ago by default"
        )
        add_import_arguments(parser)

    def handle(self, *args: Any, url: str, project: str, since: date | None, **options: Any) -> None:
        try:
            site, token = site_of(url), secret_in(TOKEN_VARIABLE, what="your access token at the relay")
        except ValueError:
            raise CommandError("The URL is not valid.") from None
        except PullError as error:
            raise CommandError(str(error)) from None
        given = given_by(options | {"provider": options["provider"] or urlsplit(site).hostname or ""})
        relay = Relay(site, token, options["user_id"], self.stderr.write)
        target = project_named(project, create=True)
        requests = Request.objects.filter(project=target)
        before = requests.count()
        quota_per_dollar = options["quota_per_dollar"] or relay.quota_per_dollar()
        log = RelayLog(Intake(target.pk, BATCH_SIZE), given, quota_per_dollar, options["clock_ahead"])
        self.bad = 0
        try:
            self.read(relay, log, max(microseconds(utc_midnight(since)), 0) if since else days_ago(DEFAULT_DAYS))
        except PullError as error:
            kept = f" The {log.rows:,} rows before that are imported. Run it again for the rest." if log.rows else ""
            raise CommandError(f"{error}{kept}") from None
        added = f"New requests in {target}: {max(requests.count() - before, 0):,}."
        self.stdout.write(f"Rows read: {log.rows:,}. {'A worker records them.' if settings.REDIS_URL else added}")
        self.summarize(relay, log)

    def read(self, relay: Relay, log: RelayLog, since: int) -> None:
        seen: Counter[str] | None = None if relay.is_sub2api else Counter()  # only sub2api's pages may overlap
        with progress_bar("Fetching") as show:
            try:
                for page in relay.pages(since, now() - _SETTLED_MICROSECONDS):
                    for problem in log.read_reply(page, seen):
                        self.bad += 1
                        if self.bad <= MOST_SHOWN:
                            self.stderr.write(problem)
                    show(log.rows, max(log.stated_rows, log.rows))
                    inbox.wait_for_room()
            finally:
                log.intake.flush()

    def summarize(self, relay: Relay, log: RelayLog) -> None:
        lines = log.notes()
        if not (log.quota_per_dollar or relay.is_sub2api):
            lines.append(f"The site does not state its quota per dollar, so the usual {QUOTA_PER_DOLLAR:,} was taken.")
        if relay.has_api_key and log.rows >= KEY_LOG_ROWS:
            lines.append(f"An API key gets only its newest {KEY_LOG_ROWS:,} rows. An access token gets them all.")
        if self.bad:
            lines.append(f"Rows that could not be read: {self.bad:,}.")
        if log.latest:
            lines.append(audit_hint(log.given.provider))
        for line in lines:
            self.stdout.write(line)
        if self.bad and not log.latest:
            raise CommandError("Nothing was imported.")
