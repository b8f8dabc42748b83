from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def cluster(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The tables are little but their keys, which SQLite would otherwise store twice."""
    if editor.connection.vendor == "sqlite":
        for name in ("CallKey", "Tombstone"):
            model = apps.get_model("ingest", name)
            definition, params = editor.table_sql(model)
            editor.delete_model(model)
            editor.execute(f"{definition} WITHOUT ROWID", params or None)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0005_bill_messages")]
    operations = [
        migrations.AddField("Request", "keys", models.TextField(default="")),
        migrations.AddField("Request", "signals", models.TextField(default="")),
        migrations.CreateModel(
            "CallKey",
            [
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project_id",
                        "role",
                        "name",
                        "timestamp",
                        "request_pk",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("project_id", models.BigIntegerField()),
                ("role", models.TextField()),
                ("name", models.TextField()),
                ("timestamp", models.BigIntegerField()),
                ("request_pk", models.BigIntegerField()),
            ],
        ),
        migrations.RenameModel("Tombstone", "PrunedCallId"),
        migrations.CreateModel(
            "Tombstone",
            [
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project_id", "name", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("project_id", models.BigIntegerField()),
                ("name", models.TextField()),
                ("request_id", models.TextField()),
                ("timestamp", models.BigIntegerField()),
                ("input", models.BigIntegerField(null=True)),
                ("output", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.RunPython(cluster, migrations.RunPython.noop),
    ]
