"""Lets a daily bill's row say that a plan covered some of its calls."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ingest", "0012_bill_periods")]
    operations = [migrations.AddField("BillDay", "has_included", models.BooleanField(default=False))]
