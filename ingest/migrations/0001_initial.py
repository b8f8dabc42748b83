import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Bill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("provider", models.TextField()),
                ("name", models.TextField()),
                ("digest", models.TextField()),
                ("daily", models.BooleanField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("reading", "Reading"),
                            ("matching", "Matching"),
                            ("ready", "Ready"),
                            ("removing", "Removing"),
                        ],
                        default="reading",
                    ),
                ),
                ("reading", models.TextField()),
                ("problems", models.JSONField(default=list)),
                ("bad_rows", models.BigIntegerField(default=0)),
                ("imported_at", models.BigIntegerField()),
                ("rows", models.BigIntegerField()),
                ("amount", models.BigIntegerField()),
                ("matched", models.BigIntegerField(default=0)),
                ("matched_amount", models.BigIntegerField(default=0)),
                ("unmatched", models.BigIntegerField(default=0)),
                ("unmatched_amount", models.BigIntegerField(default=0)),
                ("replaced", models.BigIntegerField(default=0)),
                ("replaced_amount", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "key",
                        "uncounted",
                        "copied_at",
                        "call_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("uncounted", models.SmallIntegerField()),
                ("copied_at", models.BigIntegerField()),
                ("call_id", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "label",
                        "timestamp",
                        "request_pk",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("label", models.BigIntegerField()),
                ("timestamp", models.BigIntegerField()),
                ("request_pk", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="LastRun",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("started_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "project_id", "call_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("project_id", models.BigIntegerField()),
                ("call_id", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="BillDay",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("model", models.TextField()),
                ("amount", models.BigIntegerField()),
                (
                    "bill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="days", to="ingest.bill"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="BillLine",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "bill_id", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("bill_id", models.BigIntegerField()),
                ("number", models.BigIntegerField()),
                ("project_id", models.BigIntegerField()),
                ("request_id", models.TextField()),
                ("timestamp", models.BigIntegerField(null=True)),
                ("model", models.TextField()),
                ("amount", models.BigIntegerField()),
                ("state", models.TextField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["project_id", "request_id"], name="bill_line_id"),
                    models.Index(
                        condition=models.Q(("state", "unmatched")),
                        fields=["bill_id", "number"],
                        name="bill_line_unmatched",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.TextField()),
                ("function", models.TextField()),
                ("arguments", models.JSONField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="waiting",
                    ),
                ),
                ("attempts", models.IntegerField(default=0)),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("result", models.JSONField(null=True)),
                ("error", models.TextField(default="")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("subscription", models.BooleanField(default=False)),
                ("generated", models.BooleanField(default=False, editable=False)),
                ("pruned", models.BooleanField(default=False, editable=False)),
                ("time_zone", models.TextField(editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("members", models.ManyToManyField(blank=True, related_name="projects", to=settings.AUTH_USER_MODEL)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Key",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scope", models.TextField(choices=[("ingest", "Ingest"), ("read", "Read")])),
                ("name", models.CharField(blank=True, max_length=200)),
                ("hint", models.TextField()),
                ("digest", models.TextField(unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="keys", to="ingest.project"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="bill",
            name="project",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="ingest.project",
            ),
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("arrived", models.BigIntegerField()),
                ("events", models.IntegerField()),
                ("reports", models.BinaryField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Request",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("call_id", models.TextField()),
                ("request_id", models.TextField()),
                ("upstream_request_id", models.TextField()),
                ("timestamp", models.BigIntegerField()),
                ("provider", models.TextField()),
                ("model", models.TextField()),
                ("status", models.TextField()),
                ("streamed", models.BooleanField()),
                ("latency_ms", models.BigIntegerField(null=True)),
                ("user", models.TextField()),
                ("tags", models.TextField()),
                ("session_id", models.TextField()),
                ("thread", models.TextField()),
                ("compacted", models.BooleanField()),
                ("fingerprint", models.TextField()),
                ("upstream", models.TextField()),
                ("miss_reason", models.TextField()),
                ("reports", models.TextField()),
                ("format", models.TextField()),
                ("uncached_input", models.BigIntegerField(null=True)),
                ("cache_read", models.BigIntegerField(null=True)),
                ("cache_write", models.BigIntegerField(null=True)),
                ("cache_write_1h", models.BigIntegerField(null=True)),
                ("cache_write_12h", models.BigIntegerField()),
                ("output", models.BigIntegerField(null=True)),
                ("reasoning", models.BigIntegerField(null=True)),
                ("card", models.BigIntegerField()),
                ("lines", models.TextField()),
                ("cost", models.BigIntegerField(null=True)),
                ("saved", models.BigIntegerField()),
                ("billed_cost", models.BigIntegerField(null=True)),
                ("bill", models.BigIntegerField(default=0)),
                ("flags", models.IntegerField()),
                ("cause", models.TextField()),
                ("spend", models.BigIntegerField()),
                ("session_pk", models.BigIntegerField()),
                ("verdict", models.TextField()),
                ("exempt_input", models.BigIntegerField()),
                ("lost", models.BigIntegerField()),
                ("hour_saving", models.BigIntegerField()),
                ("lifetime", models.IntegerField()),
                ("series", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requests", models.BigIntegerField()),
                ("unpriced_requests", models.BigIntegerField()),
                ("uncached_input", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cost", models.BigIntegerField()),
                ("spend", models.BigIntegerField()),
                ("billed", models.BigIntegerField()),
                ("saved", models.BigIntegerField()),
                ("lost", models.BigIntegerField()),
                ("reported_input", models.BigIntegerField()),
                ("exempt_input", models.BigIntegerField()),
                ("warm_turns", models.BigIntegerField()),
                ("hour_saving", models.BigIntegerField()),
                ("session_id", models.TextField()),
                ("first_seen", models.BigIntegerField()),
                ("last_seen", models.BigIntegerField()),
                ("hit_rate", models.FloatField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SetAside",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("call_id", models.TextField()),
                ("digest", models.TextField()),
                ("report", models.TextField()),
                ("error", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requests", models.BigIntegerField()),
                ("unpriced_requests", models.BigIntegerField()),
                ("uncached_input", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cost", models.BigIntegerField()),
                ("spend", models.BigIntegerField()),
                ("billed", models.BigIntegerField()),
                ("saved", models.BigIntegerField()),
                ("lost", models.BigIntegerField()),
                ("reported_input", models.BigIntegerField()),
                ("exempt_input", models.BigIntegerField()),
                ("warm_turns", models.BigIntegerField()),
                ("hour_saving", models.BigIntegerField()),
                ("pruned", models.BooleanField()),
                ("month", models.DateField()),
                ("dimension", models.TextField()),
                ("value", models.TextField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Hour",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requests", models.BigIntegerField()),
                ("unpriced_requests", models.BigIntegerField()),
                ("uncached_input", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cost", models.BigIntegerField()),
                ("spend", models.BigIntegerField()),
                ("billed", models.BigIntegerField()),
                ("saved", models.BigIntegerField()),
                ("lost", models.BigIntegerField()),
                ("reported_input", models.BigIntegerField()),
                ("exempt_input", models.BigIntegerField()),
                ("warm_turns", models.BigIntegerField()),
                ("hour_saving", models.BigIntegerField()),
                ("pruned", models.BooleanField()),
                ("hour", models.BigIntegerField()),
                ("provider", models.TextField()),
                ("model", models.TextField()),
                ("streamed", models.BooleanField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("project", "hour", "provider", "model", "streamed", "pruned"), name="hour_key"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("cost__lt", 4000000000000000000),
                            ("saved__lt", 4000000000000000000),
                            ("spend__lt", 4000000000000000000),
                        ),
                        name="hour_is_exact",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Day",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requests", models.BigIntegerField()),
                ("unpriced_requests", models.BigIntegerField()),
                ("uncached_input", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cost", models.BigIntegerField()),
                ("spend", models.BigIntegerField()),
                ("billed", models.BigIntegerField()),
                ("saved", models.BigIntegerField()),
                ("lost", models.BigIntegerField()),
                ("reported_input", models.BigIntegerField()),
                ("exempt_input", models.BigIntegerField()),
                ("warm_turns", models.BigIntegerField()),
                ("hour_saving", models.BigIntegerField()),
                ("pruned", models.BooleanField()),
                ("day", models.DateField()),
                ("series", models.BigIntegerField()),
                ("provider", models.TextField()),
                ("model", models.TextField()),
                ("status", models.TextField()),
                ("streamed", models.BooleanField()),
                ("flags", models.IntegerField()),
                ("cause", models.TextField()),
                ("verdict", models.TextField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "day", "series", "pruned"), name="day_key"),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("cost__lt", 4000000000000000000),
                            ("saved__lt", 4000000000000000000),
                            ("spend__lt", 4000000000000000000),
                        ),
                        name="day_is_exact",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="bill",
            constraint=models.UniqueConstraint(fields=("project", "digest"), name="bill_once"),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(fields=["project", "id"], name="batch_order"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["project", "timestamp"], name="request_time"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["series", "timestamp"], name="request_series"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("session_pk__gt", 0)),
                fields=["session_pk", "thread", "model", "timestamp"],
                name="request_lane",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("compacted", True)), fields=["session_pk", "timestamp"], name="request_compaction"
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("request_id", models.F("call_id")), _negated=True),
                fields=["project", "request_id"],
                name="request_alias",
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                condition=models.Q(("upstream_request_id", ""), _negated=True),
                fields=["project", "upstream_request_id"],
                name="request_upstream",
            ),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.UniqueConstraint(fields=("project", "call_id"), name="one_call_one_row"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "last_seen"], name="session_recent"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "spend"], name="session_spend"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "lost"], name="session_lost"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "hit_rate"], name="session_hit_rate"),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(fields=("project", "session_id"), name="session_key"),
        ),
        migrations.AddConstraint(
            model_name="setaside",
            constraint=models.UniqueConstraint(fields=("project", "digest"), name="set_aside_once"),
        ),
        migrations.AddConstraint(
            model_name="share",
            constraint=models.UniqueConstraint(
                fields=("project", "dimension", "month", "value", "pruned"), name="share_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="share",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("cost__lt", 4000000000000000000),
                    ("saved__lt", 4000000000000000000),
                    ("spend__lt", 4000000000000000000),
                ),
                name="share_is_exact",
            ),
        ),
    ]
