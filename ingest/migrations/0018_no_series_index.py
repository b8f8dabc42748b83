from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0017_extra_usage")]
    operations = [migrations.RemoveIndex("request", "request_series")]
