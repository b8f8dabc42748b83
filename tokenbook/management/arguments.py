"""Arguments that several commands take."""

from django.contrib.auth.models import User
from django.core.management.base import CommandError


def user_named(username: str) -> User:
    if user := User.objects.filter(username=username).first():
        return user
    staff = ", ".join(User.objects.filter(is_staff=True).values_list("username", flat=True))
    raise CommandError(f"There is no user {username!r}. Staff: {staff or 'none until `serve` has run'}.")
