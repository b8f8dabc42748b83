"""Budgets, alerts, and where alerts are sent. Times are microseconds and money is ticks, as in the ledger."""

import base64
import secrets
import uuid
from urllib.parse import urlencode, urlsplit

from django.db import models
from django.db.models import Q
from django.urls import reverse

from ingest.models import Project
from ingest.times import now


class Budget(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    dimension = models.TextField()  # `project`, `user`, `model` or `tag:NAME`
    value = models.TextField()
    amount = models.BigIntegerField()  # for each month
    thresholds = models.JSONField(default=list)  # percentages, lowest first
    created_at = models.BigIntegerField(default=now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "dimension", "value"], name="budget_key")]

    def __str__(self) -> str:
        if self.dimension.startswith("tag:"):
            return f"Tag {self.dimension.removeprefix('tag:')}: {self.value}"
        return f"{self.dimension.capitalize()} {self.value or self.project}"


class Alert(models.Model):
    """One episode of one fault."""

    class Kind(models.TextChoices):
        BUDGET = "budget", "Budget"
        SPEND_SPIKE = "spend_spike", "Spend spike"
        HIT_RATE_DROP = "hit_rate_drop", "Hit rate drop"
        CACHE_FIELDS_MISSING = "cache_fields_missing", "Cache fields missing"
        BILLING_DRIFT = "billing_drift", "Billing drift"
        UNPRICED_MODEL = "unpriced_model", "Unpriced model"

    class Resolution(models.TextChoices):
        RECOVERED = "recovered", "Back to normal"
        ACCEPTED = "accepted", "Accepted as normal"
        IDLE = "idle", "Its traffic ended"
        MONTH_ENDED = "month_ended", "The month ended"
        REPLACED = "replaced", "A higher threshold was passed"
        BUDGET_CHANGED = "budget_changed", "The budget was changed"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    kind = models.TextField(choices=Kind)
    subject = models.TextField()  # what it is about, such as a provider and model
    episode = models.IntegerField()  # counts the subject's alerts, from 1
    title = models.TextField()
    change = models.TextField()
    costing = models.TextField()
    cost = models.BigIntegerField(null=True)  # where it is known
    evidence = models.JSONField()  # Logs filters
    memory = models.JSONField()  # what was normal when it fired, so that a lasting fault never becomes the baseline
    since = models.BigIntegerField()  # when the fault began, to the hour or day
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
    def evidence_path(self) -> str:
        return f"{reverse('logs')}?{urlencode({'project': self.project.name} | dict(sorted(self.evidence.items())))}"


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Destination(models.Model):
    class Kind(models.TextChoices):
        EMAIL = "email", "Email"
        SLACK = "slack", "Slack"
        WEBHOOK = "webhook", "Webhook"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", null=True, blank=True)  # none for all
    kind = models.TextField(choices=Kind)
    address = models.TextField()
    secret = models.TextField(default=new_secret)
    origin = models.TextField()  # where staff had Tokenbook open, for links when no base URL is set
    sent_at = models.BigIntegerField(null=True)
    failed_at = models.BigIntegerField(null=True)
    failure = models.TextField(default="")

    def __str__(self) -> str:
        """Only the host of a URL, since the rest may be a credential."""
        return self.address if self.kind == self.Kind.EMAIL else urlsplit(self.address).hostname or ""

    @property
    def is_failing(self) -> bool:
        return (self.failed_at or 0) > (self.sent_at or 0)


class Delivery(models.Model):
    """One message for one destination, stored in the transaction that fires or resolves its alert."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="deliveries")
    event = models.TextField()
    message_id = models.UUIDField(default=uuid.uuid4)  # the same in every attempt
    message = models.JSONField()
    attempts = models.IntegerField(default=0)
    due_at = models.BigIntegerField(null=True, db_index=True)  # none once it is sent or given up
    sent_at = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["alert", "destination", "event"], name="delivery_key")]
