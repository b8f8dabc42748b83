"""Changes to users and their roles. Each is logged, and takes away whatever access it ends."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unicodedata import normalize

from axes.utils import reset
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils.translation import gettext as _

from ingest.models import Author, Change, Membership, Project
from ingest.runtime.engines import engine
from ingest.runtime.locks import exclusive


class AccountError(Exception):
    """Why nothing was changed."""


def folded(name: str) -> str:
    """The same for names that differ only in letter case. SQLite's own comparison knows only ASCII."""
    return normalize("NFKC", name).casefold()


def create_user(username: str, is_staff: bool, projects: list[Project], by: Author) -> str:
    """Returns the user's password. They start as a reader of the projects."""
    password, user = _random_password(), User(username=username, is_staff=is_staff)
    user.set_password(password)
    with _changing():
        _check_name(user, username)
        user.save()
        Change.log(Change.Kind.CREATED_USER, by, username=username)
        if is_staff:
            Change.log(Change.Kind.GRANTED_STAFF, by, username=username)
        for project in projects:
            _set_role(project, user, Membership.Role.READER, by)
    return password


def edit_user(user: User, edits: dict[str, Any], by: Author) -> None:
    """`edits` may hold `username`, `is_staff` and `is_active`."""
    with _changing():
        user.refresh_from_db()
        edits = {name: value for name, value in edits.items() if value != getattr(user, name)}
        if "username" in edits:
            _check_name(user, edits["username"])
            Change.log(Change.Kind.RENAMED_USER, by, username=edits["username"], before=user.username)
        if edits.get("is_staff") is False or edits.get("is_active") is False:
            _check_other_staff(user)
        User.objects.filter(pk=user.pk).update(**edits)
        user.refresh_from_db()
        if "is_staff" in edits:
            kind = Change.Kind.GRANTED_STAFF if user.is_staff else Change.Kind.REVOKED_STAFF
            Change.log(kind, by, username=user.username)
        if "is_active" in edits:
            kind = Change.Kind.REACTIVATED_USER if user.is_active else Change.Kind.DEACTIVATED_USER
            Change.log(kind, by, username=user.username)
            _sign_out(user)  # on reactivating too, for a user who was deactivated with sign-ins left
        _revoke_keys_without_access(user, by)


def delete_user(user: User, by: Author) -> None:
    """The log and the price rules keep the name as text."""
    with _changing():
        _check_other_staff(user)
        Change.log(Change.Kind.DELETED_USER, by, username=user.username)
        for key in user.keys.all():
            key.revoke(by)
        _sign_out(user)
        reset(username=user.username)
        user.delete()


def reset_password(user: User, password: str = "", *, by: Author = "") -> str:
    """Ends the user's sessions and any sign-in lock. Returns the password, which is random unless one is given."""
    password = password or _random_password()
    user.set_password(password)
    with transaction.atomic():
        user.save(update_fields=["password"] if user.pk else None)
        Change.log(Change.Kind.SET_PASSWORD, by, username=user.username)
        reset(username=user.username)
    return password


def add_member(project: Project, user: User, role: str, by: Author) -> None:
    with _changing():
        if Membership.objects.filter(project=project, user=user).exists():
            raise AccountError(_("{user} is a member of {project} already.").format(user=user, project=project))
        _set_role(project, user, role, by)


def change_role(project: Project, user: User, role: str, by: Author) -> None:
    with _changing():
        membership = Membership.objects.filter(project=project, user=user).first()
        if not membership:
            raise AccountError(_("{user} is no longer a member of {project}.").format(user=user, project=project))
        if membership.role != role:
            _set_role(project, user, role, by)


def remove_member(project: Project, user: User, by: Author) -> None:
    with _changing():
        removed, _counts = Membership.objects.filter(project=project, user=user).delete()
        if removed:
            Change.log(Change.Kind.REMOVED_MEMBER, by, project, username=user.username)
            _revoke_keys_without_access(user, by)


@contextmanager
def _changing() -> Iterator[None]:
    """One change at a time, so that two at once cannot both pass a check, as when two staff demote each other."""
    with exclusive("accounts", wait=True), engine().write_queue(), transaction.atomic():
        yield


def _random_password() -> str:
    return secrets.token_urlsafe(15)


def _check_name(user: User, username: str) -> None:
    """No constraint does this, since a store may hold such a pair from before it was checked."""
    for other in User.objects.exclude(pk=user.pk).values_list("username", flat=True):
        if folded(other) == folded(username):
            raise AccountError(_("There is a user {name} already.").format(name=other))


def _check_other_staff(user: User) -> None:
    if list(User.objects.filter(is_staff=True, is_active=True)) == [user]:
        raise AccountError(_("{user} is the only active member of staff. Make another first.").format(user=user))


def _set_role(project: Project, user: User, role: str, by: Author) -> None:
    Membership.objects.update_or_create(project=project, user=user, defaults={"role": role})
    Change.log(Change.Kind.SET_ROLE, by, project, username=user.username, role=role)


def _sign_out(user: User) -> None:
    """Django only ignores an inactive user's sessions, so they would work again later."""
    for session in Session.objects.all():
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def _revoke_keys_without_access(user: User, by: Author) -> None:
    member_of = set(user.memberships.values_list("project_id", flat=True))
    for key in user.keys.filter(revoked_at=None):
        has_access = user.is_active and (user.is_staff or key.project_id in member_of)
        if not has_access:
            key.revoke(by)
