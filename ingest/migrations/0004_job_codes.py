"""Turns the function paths and English that 0.1.0 stored for jobs and the schedule into codes and parameters."""

import re
from typing import Any

from django.db import migrations, models

KINDS = {
    "ingest.ledger.bills.importing.apply_bill": "match_bill",
    "ingest.ledger.bills.importing.remove_bill": "remove_bill",
    "ingest.ledger.reprice.reprice": "reprice",
    "ingest.catalog.update": "update_catalog",
    "ingest.subscription.settle_spend": "settle_spend",
    "ingest.recording.retry": "retry_failed_events",
    "ingest.sources.demo.fill": "fill_demo",
}
TASKS = {
    "dashboard.alerts.episodes.evaluate": "evaluate_alerts",
    "dashboard.alerts.delivery.send_due": "send_alerts",
    "tokenbook.housekeeping.clear_expired_sign_ins": "clear_expired_sign_ins",
    "tokenbook.housekeeping.prune_old_requests": "prune_old_requests",
}
RESULT_KEYS = {
    "requests changed": "requests_changed",
    "still set aside": "failed",
    "before": "cost_before",
    "after": "cost_after",
}
NOT_FETCHED = "The catalog could not be fetched. "
FAILURES = {
    "interrupted": r"It was interrupted (?P<times>\d+) times\. The server's log may say why\.",
    "crashed": r"It failed with (?P<exception>\w+)\. The server's log has the details\.",
    "demo_name_taken": r"The project (?P<project>.*) holds real requests\. Rename it in Settings, and try again\.",
    "catalog_empty": r"The catalog cannot be used: it lists no models",
    "catalog_not_json": r"The catalog cannot be used: it is not JSON with .*",
    "catalog_bad_rate": r"The catalog cannot be used: (?P<where>.*): a rate is not from 0 to (?P<max_usd>\d+) USD",
    "catalog_bad_entry": r"The catalog cannot be used: (?P<where>.*?): (?P<detail>.*)",
    "http_status": r"Its server answered with status (?P<status>\d+)\.",
    "url_invalid": r"The URL is not valid\.",
    "url_not_http": r"The URL must start with .*",
    "host_not_public": r"(?P<host>\S+) is not a public address\. .*",
    "host_not_found": r"(?P<host>\S+) could not be looked up: (?P<detail>.*)",
    "timed_out": r"(?P<host>\S+) did not answer within (?P<seconds>\d+) seconds",
    "connection_failed": r"(?P<host>\S+): (?P<detail>.*)",
    "answer_too_large": r"The answer is larger than (?P<max_bytes>[\d,]+) bytes\.",
}
NUMBERS = {"times", "max_usd", "status", "seconds", "max_bytes"}


def read_failures(text: str) -> list[dict[str, Any]]:
    if not text:
        return []
    if text.startswith(NOT_FETCHED):
        return [{"code": "catalog_not_fetched"}, *read_failures(text.removeprefix(NOT_FETCHED))]
    for code, pattern in FAILURES.items():
        if found := re.fullmatch(pattern, text, re.DOTALL):
            params = found.groupdict()
            for name in NUMBERS & params.keys():
                params[name] = int(params[name].replace(",", ""))
            return [{"code": code, "params": params} if params else {"code": code}]
    return [{"code": "other", "params": {"detail": text}}]


def rename_keys(result: Any) -> Any:
    if isinstance(result, dict):
        return {RESULT_KEYS.get(key, key): rename_keys(value) for key, value in result.items()}
    if isinstance(result, list):
        return [rename_keys(value) for value in result]
    return result


def convert(apps: Any, schema_editor: object) -> None:
    for job in apps.get_model("ingest", "Job").objects.all():
        job.kind = KINDS.get(job.kind, job.kind)
        job.failures = read_failures(job.error)
        job.result = rename_keys(job.result)
        job.save(update_fields=["kind", "failures", "result"])
    for path, name in TASKS.items():
        apps.get_model("ingest", "LastRun").objects.filter(name=path).update(name=name)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0003_plain_names")]
    operations = [
        migrations.RenameField("job", "function", "kind"),
        migrations.AlterField(
            "job",
            "kind",
            models.TextField(
                choices=[
                    ("match_bill", "Match Bill"),
                    ("remove_bill", "Remove Bill"),
                    ("reprice", "Reprice"),
                    ("update_catalog", "Update Catalog"),
                    ("settle_spend", "Settle Spend"),
                    ("retry_failed_events", "Retry Failed Events"),
                    ("fill_demo", "Fill Demo"),
                ]
            ),
        ),
        migrations.AddField("job", "failures", models.JSONField(default=list)),
        migrations.RunPython(convert),
        migrations.RemoveField("job", "title"),
        migrations.RemoveField("job", "error"),
    ]
