"""Sums of requests, updated in the transaction that records them and rebuilt by `verify --repair`."""

from django.db import models
from django.db.models import Q

from ingest.models.measures import MEASURES
from ingest.models.requests import Request, project_field

LARGEST_SUM = 4 * 10**18  # past 64 bits, SQLite's `+` would silently turn to floating point
MOST_MARKUP = 1000  # percent; every larger one is summed under it

# The columns of `Request` that each rollup groups by. A series is the requests that agree in all of the first.
SERIES = ("provider", "model", "status", "streamed", "flags", "cause", "verdict")
HOURLY_DIMENSIONS = ("provider", "model", "streamed")


class Measures(models.Model):
    """Has a column for each measure of `Totals`."""

    project = project_field()

    class Meta:
        abstract = True


for _name in MEASURES:
    Measures.add_to_class(_name, models.BigIntegerField())


class Rollup(Measures):
    pruned = models.BooleanField()  # its requests are gone, so its figures are fixed

    class Meta:
        abstract = True


def _constraints(name: str, key: tuple[str, ...]) -> list[models.BaseConstraint]:
    exact = Q(cost__lt=LARGEST_SUM, spend__lt=LARGEST_SUM, saved__lt=LARGEST_SUM)
    return [
        models.UniqueConstraint(fields=["project", *key, "pruned"], name=f"{name}_key"),
        models.CheckConstraint(condition=exact, name=f"{name}_is_exact"),
    ]


DAILY_KEY = ("day", "series")
HOURLY_KEY = ("hour", *HOURLY_DIMENSIONS)
MONTHLY_KEY = ("dimension", "month", "value")


class DailyRollup(Rollup):
    """A local day of one series, with a column for each of `SERIES`."""

    day = models.DateField()
    series = models.BigIntegerField()  # the hash of those columns

    class Meta:
        constraints = _constraints("day", DAILY_KEY)


class HourlyRollup(Rollup):
    """For alerts, and for bills that count by the day. It has a column for each of `HOURLY_DIMENSIONS`."""

    hour = models.BigIntegerField()  # hours since 1970

    class Meta:
        constraints = _constraints("hour", HOURLY_KEY)


for _rollup, _dimensions in ((DailyRollup, SERIES), (HourlyRollup, HOURLY_DIMENSIONS)):
    for _name in _dimensions:
        _rollup.add_to_class(_name, Request._meta.get_field(_name).clone())  # type: ignore[union-attr]


class MonthlyRollup(Rollup):
    """The pruned requests of a local month and one label: a `user`, a `tag:NAME`, or a `markup:PROVIDER` in percent."""

    month = models.DateField()  # its first day
    dimension = models.TextField()
    value = models.TextField()

    class Meta:
        constraints = _constraints("share", MONTHLY_KEY)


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
