from secrets import randbits

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

BLOCK_SIZE = 2048


def stamp_blocks(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    stamps, requests = apps.get_model("ingest", "BlockStamp"), apps.get_model("ingest", "Request")
    if editor.connection.vendor == "sqlite":  # so that the table is kept in the order of its blocks
        definition, params = editor.table_sql(stamps)
        editor.delete_model(stamps)
        editor.execute(f"{definition} WITHOUT ROWID", params or None)
    held = requests.objects.values_list("project_id", models.F("id") / BLOCK_SIZE).distinct()
    rows = [stamps(project_id=project_id, block=block, stamp=randbits(48)) for project_id, block in held]
    stamps.objects.bulk_create(rows, batch_size=1000)


def keep_only_pruned_months(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("ingest", "MonthlyRollup").objects.filter(pruned=False).delete()


class Migration(migrations.Migration):
    dependencies = [("ingest", "0013_included_calls")]
    operations = [
        migrations.CreateModel(
            name="BlockStamp",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "block", "project_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("block", models.BigIntegerField()),
                ("project_id", models.BigIntegerField()),
                ("stamp", models.BigIntegerField()),
            ],
        ),
        migrations.DeleteModel(name="Label"),
        migrations.RunPython(stamp_blocks),
        migrations.RunPython(keep_only_pruned_months),
    ]
