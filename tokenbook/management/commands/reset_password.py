from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from dashboard import accounts
from tokenbook.management.arguments import user_named


class Command(BaseCommand):
    help = "Prints a new random password for a user, signs them out everywhere, and lifts any sign-in lock."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        user = user_named(username)
        self.stdout.write(accounts.reset_password(user, by="reset_password"))
        if not user.is_active:
            self.stderr.write(f"{user} is deactivated, and cannot sign in until staff change that in Settings.")
