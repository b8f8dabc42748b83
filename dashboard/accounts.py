"""Passwords that someone other than their user sets."""

import secrets

from axes.utils import reset
from django.contrib.auth.models import User


def reset_password(user: User, password: str = "") -> str:
    """Ends the user's sessions and any sign-in lock. Returns the password, which is random unless one is given."""
    password = password or secrets.token_urlsafe(15)
    user.set_password(password)
    user.save()
    reset(username=user.username)
    return password
