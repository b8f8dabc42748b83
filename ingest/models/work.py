"""Work that is waiting, running or stuck. It lives in the database, so no crash loses any."""

from django.conf import settings
from django.db import models
from django.utils.translation import pgettext_lazy

from ingest.models.requests import project_field


class Batch(models.Model):
    """A row of the inbox: reports that were acknowledged, and that a worker has yet to record."""

    project = project_field()
    arrived = models.BigIntegerField()  # microseconds since 1970
    events = models.IntegerField()
    reports = models.BinaryField()  # compressed JSON

    class Meta:
        indexes = [models.Index(fields=["project", "id"], name="batch_order")]


class FailedEvent(models.Model):
    """A report that could not be recorded, kept until staff retry it."""

    project = project_field()
    call_id = models.TextField()
    digest = models.TextField()  # of `report`, so that a repeat is kept once
    report = models.TextField()  # JSON
    error = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="set_aside_once")]


class Job(models.Model):
    """A long task that someone started. See `ingest.runtime.jobs`."""

    class State(models.TextChoices):
        WAITING = "waiting", pgettext_lazy("job", "Waiting")
        RUNNING = "running", pgettext_lazy("job", "Running")
        DONE = "done", pgettext_lazy("job", "Done")
        FAILED = "failed", pgettext_lazy("job", "Failed")

    class Kind(models.TextChoices):
        MATCH_BILL = "match_bill"
        REMOVE_BILL = "remove_bill"
        REPRICE = "reprice"
        UPDATE_CATALOG = "update_catalog"
        SETTLE_SPEND = "settle_spend"
        APPLY_UNIT_COSTS = "apply_unit_costs"
        RETRY_FAILED_EVENTS = "retry_failed_events"
        FILL_DEMO = "fill_demo"
        DELETE_PROJECTS = "delete_projects"

    kind = models.TextField(choices=Kind)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    arguments = models.JSONField()
    state = models.TextField(choices=State, default=State.WAITING, db_index=True)
    attempts = models.IntegerField(default=0)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)  # 0 while unknown
    result = models.JSONField(null=True)
    failures = models.JSONField(default=list)  # `Failure`s: what went wrong, then its cause
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    @property
    def finished(self) -> bool:
        return self.finished_at is not None


class LastRun(models.Model):
    """When a task of the schedule last started, in any process."""

    name = models.TextField(primary_key=True)
    started_at = models.DateTimeField()
