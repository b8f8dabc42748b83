from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser

from dashboard import accounts


class Command(BaseCommand):
    help = "Prints a new random password for a user, signs them out everywhere, and lifts any sign-in lock."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        if not (user := User.objects.filter(username=username).first()):
            staff = ", ".join(User.objects.filter(is_staff=True).values_list("username", flat=True))
            raise CommandError(f"There is no user {username!r}. Staff: {staff or 'none until `serve` has run'}.")
        self.stdout.write(accounts.reset_password(user))
        if not user.is_active:
            self.stderr.write(f"{user} is deactivated, and cannot sign in until staff change that in Settings.")
