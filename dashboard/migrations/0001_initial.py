import uuid

import django.db.models.deletion
from django.db import migrations, models

import dashboard.models
import ingest.times


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("ingest", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("budget", "Budget"),
                            ("spend_spike", "Spend spike"),
                            ("hit_rate_drop", "Hit rate drop"),
                            ("cache_fields_missing", "Cache fields missing"),
                            ("billing_drift", "Billing drift"),
                            ("unpriced_model", "Unpriced model"),
                        ]
                    ),
                ),
                ("subject", models.TextField()),
                ("episode", models.IntegerField()),
                ("title", models.TextField()),
                ("change", models.TextField()),
                ("costing", models.TextField()),
                ("cost", models.BigIntegerField(null=True)),
                ("evidence", models.JSONField()),
                ("memory", models.JSONField()),
                ("since", models.BigIntegerField()),
                ("fired_at", models.BigIntegerField()),
                ("resolved_at", models.BigIntegerField(null=True)),
                (
                    "resolution",
                    models.TextField(
                        choices=[
                            ("recovered", "Back to normal"),
                            ("accepted", "Accepted as normal"),
                            ("idle", "Its traffic ended"),
                            ("month_ended", "The month ended"),
                            ("replaced", "A higher threshold was passed"),
                            ("budget_changed", "The budget was changed"),
                        ],
                        default="",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("dimension", models.TextField()),
                ("value", models.TextField()),
                ("amount", models.BigIntegerField()),
                ("thresholds", models.JSONField(default=list)),
                ("created_at", models.BigIntegerField(default=ingest.times.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ingest.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField(choices=[("email", "Email"), ("slack", "Slack"), ("webhook", "Webhook")])),
                ("address", models.TextField()),
                ("secret", models.TextField(default=dashboard.models.new_secret)),
                ("origin", models.TextField()),
                ("sent_at", models.BigIntegerField(null=True)),
                ("failed_at", models.BigIntegerField(null=True)),
                ("failure", models.TextField(default="")),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("event", models.TextField()),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                ("message", models.JSONField()),
                ("attempts", models.IntegerField(default=0)),
                ("due_at", models.BigIntegerField(db_index=True, null=True)),
                ("sent_at", models.BigIntegerField(null=True)),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="dashboard.alert"
                    ),
                ),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="dashboard.destination",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                fields=("project", "kind", "subject", "episode"), name="alert_fires_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("resolved_at", None)),
                fields=("project", "kind", "subject"),
                name="alert_is_open_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="budget",
            constraint=models.UniqueConstraint(fields=("project", "dimension", "value"), name="budget_key"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(fields=("alert", "destination", "event"), name="delivery_key"),
        ),
    ]
