"""Budgets, alerts, where alerts are sent, and saved views. Times are microseconds and money is ticks."""

import base64
import secrets
import uuid
from urllib.parse import urlsplit

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from dashboard import words
from dashboard.alerts.details import Details, from_json
from dashboard.alerts.failures import SendFailure
from ingest.models import Project
from ingest.times import now


class Budget(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    dimension = models.TextField()  # `project`, `user`, `model` or `tag:NAME`
    value = models.TextField()
    amount = models.BigIntegerField()  # for each month
    currency = models.TextField(default="")  # if it was entered in another than USD
    own_amount = models.TextField(default="")  # in that currency; `amount` is then its worth on the day it was entered
    thresholds = models.JSONField(default=list)  # percentages, lowest first
    created_at = models.BigIntegerField(default=now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "dimension", "value"], name="budget_key")]

    def __str__(self) -> str:
        return words.budget_name(self.dimension, self.name)

    @property
    def name(self) -> str:
        """Of the project, user or model, or the tag's value."""
        return self.value or self.project.name


class Alert(models.Model):
    """One problem, from when it is found until it is resolved. If it comes back, that is a new alert."""

    class Kind(models.TextChoices):
        BUDGET = "budget", _("Budget")
        SPEND_SPIKE = "spend_spike", _("Spend spike")
        HIT_RATE_DROP = "hit_rate_drop", _("Hit rate drop")
        CACHE_FIELDS_MISSING = "cache_fields_missing", _("Cache fields missing")
        BILLING_DRIFT = "billing_drift", _("Billing drift")
        UNPRICED_MODEL = "unpriced_model", _("Unpriced model")

    class Resolution(models.TextChoices):
        RECOVERED = "recovered", _("Back to normal")
        ACCEPTED = "accepted", _("Accepted as normal")
        IDLE = "idle", _("Its traffic ended")
        MONTH_ENDED = "month_ended", _("The month ended")
        REPLACED = "replaced", _("A higher threshold was passed")
        BUDGET_CHANGED = "budget_changed", _("The budget was changed")

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    kind = models.TextField(choices=Kind)
    subject = models.TextField()  # what it is about, such as a provider and model
    episode = models.IntegerField()  # 1 for the subject's first alert, 2 for its second, and so on
    details = models.JSONField()  # a code and parameters: see `alerts.details`
    cost = models.BigIntegerField(null=True)  # where it is known
    evidence = models.JSONField()  # Logs filters
    detector_state = models.JSONField()  # what later checks need, such as the baseline when it fired
    since = models.BigIntegerField()  # when the problem began, to the hour or day
    fired_at = models.BigIntegerField()
    resolved_at = models.BigIntegerField(null=True)
    resolution = models.TextField(choices=Resolution, default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "kind", "subject", "episode"], name="alert_fires_once"),
            models.UniqueConstraint(
                fields=["project", "kind", "subject"], condition=Q(resolved_at=None), name="alert_is_open_once"
            ),
        ]

    @property
    def wording(self) -> Details:
        return from_json(self.details)

    @property
    def evidence_path(self) -> str:
        return reverse("logs", query={"project": self.project.name, **dict(sorted(self.evidence.items()))})


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Destination(models.Model):
    class Kind(models.TextChoices):
        EMAIL = "email", _("Email")
        SLACK = "slack", _("Slack")
        WEBHOOK = "webhook", _("Webhook")

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", null=True, blank=True)  # none for all
    kind = models.TextField(choices=Kind)
    address = models.TextField()
    name = models.TextField(default="")  # optional, to tell it from others
    language = models.TextField(default="en")  # of its messages' sentences
    secret = models.TextField(default=new_secret)
    origin = models.TextField()  # where staff had Tokenbook open, for links when no base URL is set
    sent_at = models.BigIntegerField(null=True)
    failed_at = models.BigIntegerField(null=True)
    last_failure = models.JSONField(null=True)  # a `SendFailure`

    def __str__(self) -> str:
        """A URL is shown as its host and the destination's number, since the rest of it may be a credential."""
        place = self.address if self.kind == self.Kind.EMAIL else f"{self.host} #{self.pk}"
        return f"{self.name} · {place}" if self.name else place

    @property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    @property
    def failure(self) -> str:
        """The last failure in words, or nothing."""
        return str(SendFailure(**self.last_failure)) if self.last_failure else ""

    @property
    def is_failing(self) -> bool:
        return (self.failed_at or 0) > (self.sent_at or 0)


class Delivery(models.Model):
    """One message for one destination, stored in the transaction that fires or resolves its alert."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="deliveries")
    event = models.TextField()
    message_id = models.UUIDField(default=uuid.uuid4)  # the same in every attempt
    message = models.JSONField()  # the webhook's body, less its sentences
    details = models.JSONField()  # the alert's when this was queued, which the sentences are made from
    attempts = models.IntegerField(default=0)
    due_at = models.BigIntegerField(null=True, db_index=True)  # none once it is sent or given up
    sent_at = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["alert", "destination", "event"], name="delivery_key")]


class SavedView(models.Model):
    """A named Explore URL. With no owner it is shared with its project; with no project it covers all of them."""

    name = models.TextField()
    query = models.JSONField()  # less the project, whose name may change
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", null=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> str:
        project = {"project": self.project.name} if self.project else {}
        return reverse("explore", query=project | self.query)
