from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0003_saved_views"),
    ]

    operations = [
        migrations.AddField(
            model_name="budget",
            name="currency",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="budget",
            name="own_amount",
            field=models.TextField(default=""),
        ),
    ]
