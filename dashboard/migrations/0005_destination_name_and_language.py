from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0004_budget_currency"),
    ]

    operations = [
        migrations.AddField(
            model_name="destination",
            name="language",
            field=models.TextField(default="en"),
        ),
        migrations.AddField(
            model_name="destination",
            name="name",
            field=models.TextField(default=""),
        ),
    ]
