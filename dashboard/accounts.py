"""Passwords that the product makes up."""

import secrets

from axes.utils import reset
from django.contrib.auth.models import User


def reset_password(user: User) -> str:
    """Returns the new password, which cannot be shown again. It ends the user's sessions and any sign-in lock."""
    password = secrets.token_urlsafe(15)
    user.set_password(password)
    user.save()
    reset(username=user.username)
    return password
