from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0002_label_without_rowid")]
    operations = [
        migrations.RenameModel("Day", "DailyRollup"),
        migrations.RenameModel("Hour", "HourlyRollup"),
        migrations.RenameModel("Share", "MonthlyRollup"),
        migrations.RenameModel("SetAside", "FailedEvent"),
    ]
