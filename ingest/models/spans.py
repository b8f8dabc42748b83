from django.db import models
from django.db.models import Q


class Ancestor(models.Model):
    """A recent span that is no call, but may pass labels to calls below it. See `ingest.ledger.identity.ancestors`."""

    span = models.BigIntegerField(primary_key=True)  # the hash of its project and key
    project_id = models.BigIntegerField()
    parent = models.BigIntegerField(null=True)  # the nearest span above it that was not in its export
    labels = models.TextField()  # a report in JSON
    arrived = models.BigIntegerField()  # microseconds since 1970

    class Meta:
        indexes = [models.Index(fields=["parent"], condition=Q(parent__isnull=False), name="ancestor_parent")]
