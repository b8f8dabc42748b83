"""Requests are the truth. Times are microseconds since 1970, and money is ticks of 1e-10 USD."""

from django.db import models
from django.db.models import F, Q

from ingest.models.projects import Project


def project_field() -> "models.ForeignKey[Project]":
    """With no constraint or index of its own: each would cost every insert, and projects are never deleted."""
    return models.ForeignKey(Project, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)


class Request(models.Model):
    """Written only by the ledger, as an `Entry`."""

    project = project_field()
    call_id = models.TextField()
    request_id = models.TextField()
    upstream_request_id = models.TextField()
    timestamp = models.BigIntegerField()
    provider = models.TextField()
    model = models.TextField()
    status = models.TextField()
    streamed = models.BooleanField()
    latency_ms = models.BigIntegerField(null=True)
    user = models.TextField()
    tags = models.TextField()  # JSON, or empty
    session_id = models.TextField()
    thread = models.TextField()
    compacted = models.BooleanField()
    fingerprint = models.TextField()  # JSON, or empty
    upstream = models.TextField()
    miss_reason = models.TextField()
    reports = models.TextField()  # abbreviated JSON; see `ingest.ledger.reports`
    keys = models.TextField(default="")  # JSON, or empty: its rows in `CallKey`
    signals = models.TextField(default="")  # codes, with spaces between them

    format = models.TextField()
    uncached_input = models.BigIntegerField(null=True)
    cache_read = models.BigIntegerField(null=True)
    cache_write = models.BigIntegerField(null=True)
    cache_write_1h = models.BigIntegerField(null=True)
    cache_write_12h = models.BigIntegerField()
    output = models.BigIntegerField(null=True)
    reasoning = models.BigIntegerField(null=True)
    steps = models.TextField(default="")  # JSON, for a turn whose counts are a sum; see `ingest.cache.steps`
    extra_usage = models.TextField(default="")  # JSON, or empty; see `ingest.calls.extras`

    card = models.BigIntegerField()  # a RateCard's id, or 0
    lines = models.TextField()  # abbreviated JSON; see `ingest.calls.entry.StoredLine`
    cost = models.BigIntegerField(null=True)
    list_saving = models.BigIntegerField(default=0)  # what `cost` is below the same input with no cache
    billed_cost = models.BigIntegerField(null=True)
    bill = models.BigIntegerField(default=0)  # the id of the imported bill that gave `billed_cost`, or 0
    flags = models.IntegerField()  # see `ingest.calls.flags`
    cause = models.TextField()  # see `pricing.causes`; empty with no bill
    credit = models.TextField(default="")  # JSON, where the provider's dollar is no USD; see `ingest.ledger.credit`

    spend = models.BigIntegerField()
    saved = models.BigIntegerField()  # `list_saving`, unless it was billed as uncached
    session_pk = models.BigIntegerField()  # 0 with no session
    verdict = models.TextField()
    exempt_input = models.BigIntegerField()
    lost = models.BigIntegerField()
    possible_saving = models.BigIntegerField(default=0)  # the most that a fix would save, where no loss is proven
    hour_saving = models.BigIntegerField()  # what one-hour writes would have saved on this turn; may be negative
    lifetime = models.IntegerField()  # seconds, of the lane's latest write up to here; 0 before any
    shrinks = models.IntegerField(default=0)  # a bit for each recent turn whose prompt did not grow, this one lowest
    fixed_start = models.BigIntegerField(default=0)  # all that the lane reuses, in tokens, if each prompt's tail is new

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "call_id"], name="one_call_one_row")]
        indexes = [
            models.Index(fields=["project", "timestamp"], name="request_time"),
            models.Index(
                fields=["session_pk", "thread", "model", "timestamp"],
                condition=Q(session_pk__gt=0),
                name="request_lane",
            ),
            models.Index(fields=["session_pk", "timestamp"], condition=Q(compacted=True), name="request_compaction"),
            models.Index(fields=["project", "request_id"], condition=~Q(request_id=F("call_id")), name="request_alias"),
            models.Index(
                fields=["project", "upstream_request_id"],
                condition=~Q(upstream_request_id=""),
                name="request_upstream",
            ),
        ]


class BlockStamp(models.Model):
    """Changes whenever one of the project's requests in a block does. See `ingest.columns`.

    Each project has its own, so that their writers never wait for one another.
    """

    pk = models.CompositePrimaryKey("block", "project_id")
    block = models.BigIntegerField()
    project_id = models.BigIntegerField()
    stamp = models.BigIntegerField()


class CallKey(models.Model):
    """Finds a request by a key, or by an id that is in none of its columns. See `ingest.calls.keys`."""

    pk = models.CompositePrimaryKey("project_id", "role", "name", "timestamp", "request_pk")
    project_id = models.BigIntegerField()
    role = models.TextField()
    name = models.TextField()
    timestamp = models.BigIntegerField()
    request_pk = models.BigIntegerField()


class Tombstone(models.Model):
    """An id or key of a pruned call, so that no report of it counts again. See `ingest.ledger.identity.tombstones`."""

    pk = models.CompositePrimaryKey("project_id", "name")
    project_id = models.BigIntegerField()
    name = models.TextField()
    request_id = models.TextField()
    timestamp = models.BigIntegerField()  # the call's, or if its counts are unknown the latest that it can have been
    input = models.BigIntegerField(null=True)
    output = models.BigIntegerField(null=True)


class Rejudging(models.Model):
    """A project whose requests were judged by older rules. A migration adds it; see `ingest.ledger.rejudging`."""

    project_id = models.BigIntegerField(primary_key=True)
    last_session = models.BigIntegerField(default=0)  # the sessions up to this id are done
