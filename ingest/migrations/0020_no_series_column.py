from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0019_statements")]
    operations = [migrations.RemoveField("request", "series")]
