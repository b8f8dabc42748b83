from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

MEASURES = (
    *("requests", "unpriced_requests", "uncached_input", "cache_read", "cache_write", "output"),
    *("cost", "spend", "billed", "reported_input", "exempt_input", "warm_turns"),
)
SUMS = (*MEASURES, "assumed_requests", "uncached_input_cost", "cache_read_cost", "cache_write_cost", "output_cost")
KEY = ("month", "dimension", "value", "provider")
ASSUMED_RATE = 2


def keep_pruned_usage(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    usage = apps.get_model("ingest", "PrunedUsage")
    for project in apps.get_model("ingest", "Project")._base_manager.filter(pruned=True).values_list("pk", flat=True):
        rows = (
            usage(project_id=project, **dict(zip(KEY, key, strict=True)), **{name: sums[name] for name in SUMS})
            for key, sums in pruned_sums(apps, project)
        )
        while page := list(islice(rows, 2000)):
            usage.objects.bulk_create(page)


def pruned_sums(apps: Any, project: int) -> Iterator[tuple[Any, Counter[str]]]:
    groups: dict[Any, Counter[str]] = defaultdict(Counter)
    providers: dict[date, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in apps.get_model("ingest", "DailyRollup").objects.filter(project_id=project, pruned=True).iterator():
        month, sums = row.day.replace(day=1), {name: getattr(row, name) for name in MEASURES}
        sums["assumed_requests"] = row.requests if row.flags & ASSUMED_RATE else 0
        groups[month, "model", row.model, row.provider].update(sums)
        groups[month, "day", row.day.isoformat(), row.provider].update(sums)
        providers[month][row.provider].update(sums)
    yield from groups.items()

    labels = apps.get_model("ingest", "MonthlyRollup").objects.filter(project_id=project, pruned=True).exclude(value="")
    for row in labels.exclude(dimension__startswith="markup:").iterator():
        for provider, part in by_provider(row, providers[row.month]).items():
            yield (row.month, row.dimension, row.value, provider), part


def by_provider(label: Any, providers: dict[str, Counter[str]]) -> dict[str, Counter[str]]:
    """A pruned user's or tag's providers were not kept, so its sums are split as its project's were."""
    parts: dict[str, Counter[str]] = defaultdict(Counter)
    for name in MEASURES:
        left, whole = getattr(label, name), sum(sums[name] for sums in providers.values())
        for provider, sums in sorted(providers.items()):
            if part := left * sums[name] // whole if whole else 0:
                parts[provider][name] = part
            left, whole = left - part, whole - sums[name]
    return parts


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0018_no_series_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="ClosedMonth",
            fields=[
                ("month", models.DateField(primary_key=True, serialize=False)),
                ("start", models.BigIntegerField()),
                ("end", models.BigIntegerField()),
                ("time_zone", models.TextField()),
                ("projects", models.JSONField()),
                ("rates", models.JSONField()),
                ("kept_tags", models.JSONField(null=True)),
                ("closed_by", models.TextField()),
                ("closed_at", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Invoice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("month", models.DateField(db_index=True)),
                ("provider", models.TextField()),
                ("projects", models.JSONField(default=dict)),
                ("amount", models.BigIntegerField()),
                ("currency", models.TextField(default="")),
                ("own_amount", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("month", models.DateField(db_index=True)),
                ("origin", models.DateField(db_index=True)),
                ("project_pk", models.BigIntegerField()),
                ("project_name", models.TextField()),
                ("provider", models.TextField()),
                ("is_unused_invoice", models.BooleanField()),
                ("usage", models.BigIntegerField(default=0)),
                ("invoice_share", models.BigIntegerField(default=0)),
                ("adjustment", models.BigIntegerField(default=0)),
                ("exact_usage", models.BigIntegerField(default=0)),
                ("exact_invoice_share", models.BigIntegerField(default=0)),
                ("exact_adjustment", models.BigIntegerField(default=0)),
                ("sums", models.JSONField(default=dict)),
                ("subscription", models.BooleanField(default=False)),
                ("in_credit", models.BooleanField(default=False)),
                ("invoice", models.JSONField(null=True)),
                ("bucket_costs", models.JSONField(default=dict)),
                ("reasons", models.JSONField(default=list)),
                ("posted_at", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="PrunedUsage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project_id", models.BigIntegerField()),
                ("month", models.DateField()),
                ("dimension", models.TextField()),
                ("value", models.TextField()),
                ("provider", models.TextField()),
                ("requests", models.BigIntegerField()),
                ("unpriced_requests", models.BigIntegerField()),
                ("uncached_input", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cost", models.BigIntegerField()),
                ("spend", models.BigIntegerField()),
                ("billed", models.BigIntegerField()),
                ("reported_input", models.BigIntegerField()),
                ("exempt_input", models.BigIntegerField()),
                ("warm_turns", models.BigIntegerField()),
                ("assumed_requests", models.BigIntegerField()),
                ("uncached_input_cost", models.BigIntegerField()),
                ("cache_read_cost", models.BigIntegerField()),
                ("cache_write_cost", models.BigIntegerField()),
                ("output_cost", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("project_id", "dimension", "month", "value", "provider"), name="pruned_usage_key"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="StatementFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("month", models.DateField()),
                ("project_pk", models.BigIntegerField()),
                ("dimension", models.TextField()),
                ("kind", models.TextField(choices=[("lines", "Lines"), ("postings", "Postings")])),
                ("data", models.BinaryField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["month", "dimension", "kind", "project_pk"], name="statement_file_key")
                ],
            },
        ),
        migrations.RunPython(keep_pruned_usage, migrations.RunPython.noop),
    ]
