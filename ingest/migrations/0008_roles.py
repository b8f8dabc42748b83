"""Members get a role, in the table that they have. Those who exist become readers."""

from django.conf import settings
from django.db import migrations, models

USER = settings.AUTH_USER_MODEL


class Migration(migrations.Migration):
    dependencies = [("ingest", "0007_claims_become_keys"), migrations.swappable_dependency(USER)]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    "Membership",
                    [
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("project", models.ForeignKey("ingest.project", models.CASCADE, related_name="memberships")),
                        ("user", models.ForeignKey(USER, models.CASCADE, related_name="memberships")),
                    ],
                    options={"db_table": "ingest_project_members", "unique_together": {("project", "user")}},
                ),
                migrations.AlterField(
                    "project",
                    "members",
                    models.ManyToManyField(USER, blank=True, related_name="projects", through="ingest.Membership"),
                ),
            ]
        ),
        migrations.AddField(
            "membership",
            "role",
            models.TextField(choices=[("reader", "Reader"), ("editor", "Editor")], default="reader"),
        ),
    ]
