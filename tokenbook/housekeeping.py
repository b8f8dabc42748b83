"""Small periodic chores."""

from django.contrib.sessions.backends.db import SessionStore


def clear_expired_sign_ins() -> None:
    SessionStore.clear_expired()
