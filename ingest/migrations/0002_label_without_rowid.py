from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def cluster(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The table is nothing but its key, which SQLite would otherwise store twice."""
    if editor.connection.vendor == "sqlite":
        label = apps.get_model("ingest", "Label")
        definition, params = editor.table_sql(label)
        editor.delete_model(label)
        editor.execute(f"{definition} WITHOUT ROWID", params or None)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0001_initial")]
    operations = [migrations.RunPython(cluster, migrations.RunPython.noop)]
