"""Sums of requests, updated in the transaction that records them and rebuilt by `verify --repair`."""

from django.db import models
from django.db.models import Q

from ingest.models.requests import project_field

LARGEST_SUM = 4 * 10**18  # past 64 bits, SQLite's `+` would silently turn to floating point


class Measures(models.Model):
    """Only disjoint buckets are stored, so nothing can be added twice. See `ingest.ledger.measures`."""

    project = project_field()
    requests = models.BigIntegerField()
    unpriced_requests = models.BigIntegerField()
    uncached_input = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    output = models.BigIntegerField()
    cost = models.BigIntegerField()
    spend = models.BigIntegerField()
    billed = models.BigIntegerField()
    saved = models.BigIntegerField()
    lost = models.BigIntegerField()
    reported_input = models.BigIntegerField()
    exempt_input = models.BigIntegerField()
    warm_turns = models.BigIntegerField()
    hour_saving = models.BigIntegerField()

    class Meta:
        abstract = True


class Rollup(Measures):
    pruned = models.BooleanField()  # its requests are gone, so its figures are fixed

    class Meta:
        abstract = True


def _constraints(name: str, *key: str) -> list[models.BaseConstraint]:
    exact = Q(cost__lt=LARGEST_SUM, spend__lt=LARGEST_SUM, saved__lt=LARGEST_SUM)
    return [
        models.UniqueConstraint(fields=["project", *key, "pruned"], name=f"{name}_key"),
        models.CheckConstraint(condition=exact, name=f"{name}_is_exact"),
    ]


class DailyRollup(Rollup):
    """A local day of one series: requests that agree in every field below."""

    day = models.DateField()
    series = models.BigIntegerField()
    provider = models.TextField()
    model = models.TextField()
    status = models.TextField()
    streamed = models.BooleanField()
    flags = models.IntegerField()
    cause = models.TextField()
    verdict = models.TextField()

    class Meta:
        constraints = _constraints("day", "day", "series")


class HourlyRollup(Rollup):
    """For alerts, and for bills that count in UTC days."""

    hour = models.BigIntegerField()  # hours since 1970
    provider = models.TextField()
    model = models.TextField()
    streamed = models.BooleanField()

    class Meta:
        constraints = _constraints("hour", "hour", "provider", "model", "streamed")


class MonthlyRollup(Rollup):
    """A local month of one label: a `user`, a `tag:NAME`, or a `markup:PROVIDER` in whole percent."""

    month = models.DateField()  # its first day
    dimension = models.TextField()
    value = models.TextField()

    class Meta:
        constraints = _constraints("share", "dimension", "month", "value")


class Session(Measures):
    session_id = models.TextField()
    first_seen = models.BigIntegerField()
    last_seen = models.BigIntegerField()
    hit_rate = models.FloatField(null=True)  # to sort by

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "session_id"], name="session_key")]
        indexes = [
            models.Index(fields=["project", "last_seen"], name="session_recent"),
            models.Index(fields=["project", "spend"], name="session_spend"),
            models.Index(fields=["project", "lost"], name="session_lost"),
            models.Index(fields=["project", "hit_rate"], name="session_hit_rate"),
        ]
