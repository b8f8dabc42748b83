"""The log of who changed money or access. Its entries about prices are `pricing.models.PriceChange`."""

from enum import StrEnum, auto
from typing import TYPE_CHECKING

from django.contrib.auth.models import AnonymousUser, User
from django.db import models

if TYPE_CHECKING:
    from ingest.models.projects import Project

Author = User | AnonymousUser | str  # `request.user`, a command's name, or "" for Tokenbook itself


class Change(models.Model):
    """Names are kept as text, so that an entry outlives its author and its project."""

    class Kind(StrEnum):
        """Each with its parameters, which `dashboard.change_wording` puts into words. Money is in ticks."""

        IMPORTED_BILL = auto()  # name, provider, amount
        REMOVED_BILL = auto()  # name, provider, amount
        SET_BUDGET = auto()  # dimension, value, amount, thresholds
        REMOVED_BUDGET = auto()  # dimension, value, amount
        ACCEPTED_ALERT = auto()  # alert: its id; alert_kind
        ADDED_DESTINATION = auto()  # destination: an email address or a host
        REMOVED_DESTINATION = auto()  # destination
        STARTED_SUBSCRIPTION = auto()
        ENDED_SUBSCRIPTION = auto()
        RECORDED_INVOICE = auto()  # month, provider, amount; projects: their names, or none for all
        CORRECTED_INVOICE = auto()  # the same, and amount_before
        REMOVED_INVOICE = auto()  # month, provider, amount, projects
        CLOSED_MONTH = auto()  # month, amount; doubts: how many were listed
        REOPENED_MONTH = auto()  # month, amount

        MADE_KEY = auto()  # hint, scope
        REVOKED_KEY = auto()  # hint, scope
        SET_ROLE = auto()  # username, role
        REMOVED_MEMBER = auto()  # username
        CREATED_USER = auto()  # username, as have the next seven
        RENAMED_USER = auto()  # before
        GRANTED_STAFF = auto()
        REVOKED_STAFF = auto()
        DEACTIVATED_USER = auto()
        REACTIVATED_USER = auto()
        SET_PASSWORD = auto()
        DELETED_USER = auto()

        RENAMED_PROJECT = auto()  # name, before
        DELETED_PROJECT = auto()
        PRUNED = auto()  # requests; cutoff: the time that they were older than
        ERASED_LABEL = auto()
        DISCARDED_EVENT = auto()  # call_id

    kind = models.TextField()
    author = models.TextField()
    by_command = models.BooleanField(default=False)
    project = models.ForeignKey("ingest.Project", models.SET_NULL, null=True, related_name="+")
    project_name = models.TextField(default="")  # at the time
    params = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    @classmethod
    def log(cls, kind: Kind, by: Author, project: "Project | None" = None, /, **params: object) -> "Change":
        """Call it in the transaction that makes the change, so that a crash keeps both or neither."""
        return cls.objects.create(
            kind=kind,
            author=by if isinstance(by, str) else by.get_username(),
            by_command=isinstance(by, str) and by != "",
            project=project,
            project_name=project.name if project else "",
            params=params,
        )
