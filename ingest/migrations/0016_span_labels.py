from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def cluster(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Spares SQLite a second index to write for each span."""
    if editor.connection.vendor == "sqlite":
        ancestor = apps.get_model("ingest", "Ancestor")
        definition, params = editor.table_sql(ancestor)
        editor.delete_model(ancestor)
        editor.execute(f"{definition} WITHOUT ROWID", params or None)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0015_unit_costs")]
    operations = [
        migrations.AddField("key", "first_call_id", models.TextField(default="", editable=False)),
        migrations.CreateModel(
            "Ancestor",
            fields=[
                ("span", models.BigIntegerField(primary_key=True, serialize=False)),
                ("project_id", models.BigIntegerField()),
                ("parent", models.BigIntegerField(null=True)),
                ("labels", models.TextField()),
                ("arrived", models.BigIntegerField()),
            ],
        ),
        migrations.RunPython(cluster, migrations.RunPython.noop),
        migrations.AddIndex(
            "ancestor",
            models.Index(condition=models.Q(parent__isnull=False), fields=["parent"], name="ancestor_parent"),
        ),
    ]
