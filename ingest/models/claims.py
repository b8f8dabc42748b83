from django.db import models


class Claim(models.Model):
    """Ties a call to a key that its copies share, when they share no id. See `ingest.ledger.copies`."""

    pk = models.CompositePrimaryKey("key", "uncounted", "copied_at", "call_id")
    key = models.BigIntegerField()  # a hash, which includes the project
    uncounted = models.SmallIntegerField()  # 1 if the report has no usage
    copied_at = models.BigIntegerField()  # the report's time if it may be a copy, and 0 for an original
    call_id = models.TextField()
