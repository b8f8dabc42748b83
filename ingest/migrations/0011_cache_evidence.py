"""Adds what the cache verdicts need, and has every project's requests judged again."""

from typing import Any

from django.db import migrations, models

ROLLUPS = ("dailyrollup", "hourlyrollup", "monthlyrollup", "session")


def add_column(
    model: str, name: str, field: "models.Field[Any, Any]", definition: str = "bigint NOT NULL DEFAULT 0"
) -> migrations.RunSQL:
    """In plain SQL, since on SQLite Django would copy the whole table for each column."""
    return migrations.RunSQL(
        f"ALTER TABLE ingest_{model} ADD COLUMN {name} {definition}",
        f"ALTER TABLE ingest_{model} DROP COLUMN {name}",
        state_operations=[migrations.AddField(model, name, field)],
    )


class Migration(migrations.Migration):
    dependencies = [("ingest", "0010_deletion_and_erasure")]

    operations = [
        add_column("request", "steps", models.TextField(default=""), "text NOT NULL DEFAULT ''"),
        add_column("request", "shrinks", models.IntegerField(default=0), "integer NOT NULL DEFAULT 0"),
        *(
            add_column("request", name, models.BigIntegerField(default=0))
            for name in ("list_saving", "possible_saving", "fixed_start")
        ),
        *(
            add_column(rollup, name, models.BigIntegerField())
            for rollup in ROLLUPS
            for name in ("list_saving", "possible_saving")
        ),
        migrations.RunSQL(
            [f"UPDATE ingest_{model} SET list_saving = saved WHERE saved <> 0" for model in ("request", *ROLLUPS)],
            migrations.RunSQL.noop,
        ),
        migrations.CreateModel(
            name="Rejudging",
            fields=[
                ("project_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("last_session", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.RunSQL(
            "INSERT INTO ingest_rejudging (project_id, last_session) SELECT id, 0 FROM ingest_project",
            migrations.RunSQL.noop,
        ),
    ]
