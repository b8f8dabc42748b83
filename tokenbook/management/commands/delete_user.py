from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from dashboard import accounts
from ingest.management.confirmation import add_yes_option, confirm
from tokenbook.management.arguments import user_named


class Command(BaseCommand):
    help = "Deletes someone who signs in to Tokenbook. For the label on requests, see erase_end_user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        add_yes_option(parser)

    def handle(self, *args: Any, username: str, yes: bool, **options: Any) -> None:
        user = user_named(username)
        if not yes:
            confirm(f"This deletes {user} for good, with their roles and their own read keys.", user.username)
        try:
            accounts.delete_user(user, "delete_user")
        except accounts.AccountError as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"Deleted the user {username}.")
