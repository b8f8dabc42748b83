"""The rejudging that 0011 asks for fills the new column."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ingest", "0016_span_labels")]

    operations = [
        # In plain SQL, since on SQLite Django would copy the whole table.
        migrations.RunSQL(
            "ALTER TABLE ingest_request ADD COLUMN extra_usage text NOT NULL DEFAULT ''",
            "ALTER TABLE ingest_request DROP COLUMN extra_usage",
            state_operations=[migrations.AddField("request", "extra_usage", models.TextField(default=""))],
        )
    ]
