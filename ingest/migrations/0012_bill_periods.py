"""Gives each row of a daily bill the time that it covers, and each bill its rounding."""

from datetime import date
from typing import Any

from django.db import migrations, models
from django.db.models import F

MICROSECONDS_PER_DAY = 86_400 * 10**6
TICKS_PER_CENT = 10**8


def fill(apps: Any, schema_editor: Any) -> None:
    """Until now, every day was a UTC day, and any sum in whole cents counted as rounded once."""
    rows = apps.get_model("ingest", "BillDay").objects
    for day in list(rows.values_list("day", flat=True).distinct()):
        start = (day - date(1970, 1, 1)).days * MICROSECONDS_PER_DAY
        rows.filter(day=day).update(start=start, end=start + MICROSECONDS_PER_DAY)
    in_cents = rows.alias(rest=F("amount") % TICKS_PER_CENT).filter(rest=0)
    in_cents.exclude(model="", amount=0).update(rounding=TICKS_PER_CENT // 2)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0011_cache_evidence")]
    operations = [
        migrations.AddField("Bill", "rounding", models.BigIntegerField(default=0)),
        migrations.AddField("Bill", "repeated", models.BigIntegerField(default=0)),
        migrations.AddField("BillDay", "start", models.BigIntegerField(default=0), preserve_default=False),
        migrations.AddField("BillDay", "end", models.BigIntegerField(default=0), preserve_default=False),
        migrations.AddField("BillDay", "account", models.TextField(default=""), preserve_default=False),
        migrations.AddField("BillDay", "rounding", models.BigIntegerField(default=0), preserve_default=False),
        migrations.RunPython(fill),
    ]
