"""Adds what a price depends on beyond a request's columns, which rejudging every project then fills."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ingest", "0016_span_labels")]

    operations = [
        # In plain SQL, since on SQLite Django would copy the whole table.
        migrations.RunSQL(
            "ALTER TABLE ingest_request ADD COLUMN extra_usage text NOT NULL DEFAULT ''",
            "ALTER TABLE ingest_request DROP COLUMN extra_usage",
            state_operations=[migrations.AddField("request", "extra_usage", models.TextField(default=""))],
        ),
        migrations.RunSQL(
            [
                "DELETE FROM ingest_rejudging",
                "INSERT INTO ingest_rejudging (project_id, last_session) SELECT id, 0 FROM ingest_project",
            ],
            migrations.RunSQL.noop,
        ),
    ]
