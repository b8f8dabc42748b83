"""Invoices and closed statements. They are records, which outlive a project, so they name it as `project_pk`."""

from django.db import models

from ingest.models.measures import Totals
from pricing.items import BUCKETS

# The measures of `Totals` that a statement shows. Closed statements hold them under these names.
STATED_MEASURES = (
    *("requests", "unpriced_requests", *BUCKETS, "cost", "spend", "billed"),
    *("reported_input", "exempt_input", "warm_turns"),
)
BUCKET_COSTS = tuple(f"{bucket}_cost" for bucket in BUCKETS)
PRUNED_SUMS = (*STATED_MEASURES, "assumed_requests", *BUCKET_COSTS)
NO_PROJECT = 0


class Invoice(models.Model):
    """What a provider charged for a month. With no projects, it is for all that no other invoice names."""

    month = models.DateField(db_index=True)  # its first day
    provider = models.TextField()
    projects = models.JSONField(default=dict)  # by id, each name when it was recorded
    amount = models.BigIntegerField()  # ticks
    currency = models.TextField(default="")  # if it was entered in another than USD
    own_amount = models.TextField(default="")  # in that currency

    @property
    def project_ids(self) -> frozenset[int]:
        return frozenset(map(int, self.projects))


class ClosedMonth(models.Model):
    month = models.DateField(primary_key=True)
    start = models.BigIntegerField()  # microseconds since 1970
    end = models.BigIntegerField()  # not included
    time_zone = models.TextField()
    projects = models.JSONField()  # by id, each name
    rates = models.JSONField()  # by currency, what 1 USD was worth on its last day
    kept_tags = models.JSONField(null=True)  # only if the month had more tag names than a statement keeps
    closed_by = models.TextField()
    closed_at = models.BigIntegerField()


class Posting(models.Model):
    """What the statement of `month` charges one project for one provider's usage in the month `origin`.

    The origin is the month itself or, for an adjustment, an earlier one. An open month's postings are not saved.
    """

    month = models.DateField(db_index=True)
    origin = models.DateField(db_index=True)
    project_pk = models.BigIntegerField()  # or `NO_PROJECT`
    project_name = models.TextField()
    provider = models.TextField()
    is_unused_invoice = models.BooleanField()  # an invoice that no recorded usage can bear

    usage = models.BigIntegerField(default=0)  # cents, as are the next two
    invoice_share = models.BigIntegerField(default=0)
    adjustment = models.BigIntegerField(default=0)
    exact_usage = models.BigIntegerField(default=0)  # the same three before rounding, in ticks
    exact_invoice_share = models.BigIntegerField(default=0)
    exact_adjustment = models.BigIntegerField(default=0)

    # How the origin stood, which also tells a later adjustment what has changed since.
    sums = models.JSONField(default=dict)  # of its requests
    subscription = models.BooleanField(default=False)
    in_credit = models.BooleanField(default=False)  # the provider had a unit cost
    invoice = models.JSONField(null=True)  # `amount`, `spread_by`, `from_bills` and, if so, for which `projects`
    bucket_costs = models.JSONField(default=dict)  # by model, its list cost in each bucket
    reasons = models.JSONField(default=list)  # for the adjustment: codes with their parameters
    posted_at = models.BigIntegerField()

    @property
    def amount(self) -> int:
        return self.usage + self.invoice_share + self.adjustment

    @property
    def exact_amount(self) -> int:
        return self.exact_usage + self.exact_invoice_share + self.exact_adjustment

    @property
    def totals(self) -> Totals:
        """Of the requests that count in `month`, so an adjustment has none."""
        if self.origin != self.month:
            return Totals()
        return Totals(**{name: self.sums.get(name, 0) for name in STATED_MEASURES})


class StatementFile(models.Model):
    """Part of a closed statement, for one project and grouping, as Parquet. See `dashboard.statements.files`."""

    class Kind(models.TextChoices):
        LINES = "lines"  # as they are shown
        POSTINGS = "postings"  # each posting's exact amount by group, which later adjustments start from

    month = models.DateField()
    project_pk = models.BigIntegerField()
    dimension = models.TextField()
    kind = models.TextField(choices=Kind)
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["month", "dimension", "kind", "project_pk"], name="statement_file_key")]


class PrunedUsage(models.Model):
    """Pruned requests by a statement's month, provider and group. It has a column for each of `PRUNED_SUMS`.

    The rollups cannot serve: they do not know a user's providers, nor that a closed month keeps its bounds.
    """

    project_id = models.BigIntegerField()
    month = models.DateField()
    dimension = models.TextField()  # `model`, which every request has a row of, `day`, `user` or `tag:NAME`
    value = models.TextField()
    provider = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project_id", "dimension", "month", "value", "provider"], name="pruned_usage_key"
            )
        ]


for _name in PRUNED_SUMS:
    PrunedUsage.add_to_class(_name, models.BigIntegerField())
