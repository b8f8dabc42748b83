from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0009_change_log"),
    ]

    operations = [
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project_id", "label", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("project_id", models.BigIntegerField()),
                ("label", models.BigIntegerField()),
                ("erased_at", models.BigIntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="project",
            name="deleted",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="project",
            name="erased",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.TextField(
                choices=[
                    ("match_bill", "Match Bill"),
                    ("remove_bill", "Remove Bill"),
                    ("reprice", "Reprice"),
                    ("update_catalog", "Update Catalog"),
                    ("settle_spend", "Settle Spend"),
                    ("retry_failed_events", "Retry Failed Events"),
                    ("fill_demo", "Fill Demo"),
                    ("delete_projects", "Delete Projects"),
                ]
            ),
        ),
    ]
