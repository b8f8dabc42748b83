"""Moves each claim into the report that made it: a request's, one in the inbox, a failed event's, or a tombstone."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import islice
from typing import Any

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from msgspec import json

PAGE = 500
LOOSE = 2**62  # a claim's time, if it gave way only to an original
MAX_NESTING = 8
IN_COLUMN = "\n"
ID_FIELDS = ("request_id", "response_id", "upstream_request_id")
Keys = dict[str, set[tuple[str, str]]]  # roles and names, by call id


def convert(apps: Any, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute("CREATE INDEX claim_call ON ingest_claim (call_id)")
    _copy_tombstones(editor)
    _pass_on_claims_of_dropped_spans(apps, editor)
    _convert_requests(apps, editor)
    _convert_waiting(apps)
    _leave_tombstones_for_claims(editor)


def _leave_tombstones_for_claims(editor: BaseDatabaseSchemaEditor) -> None:
    role = f"CASE c.copied_at WHEN 0 THEN 'original' WHEN {LOOSE} THEN 'lookalike' ELSE 'duplicate' END"
    editor.execute(f"""
        INSERT INTO ingest_tombstone (project_id, name, request_id, "timestamp")
        SELECT t.project_id, ({role}) || '\n' || c."key", '', t."timestamp"
        FROM ingest_claim c CROSS JOIN ingest_project p CROSS JOIN ingest_tombstone t
        WHERE t.project_id = p.id AND t.name = c.call_id AND (c.copied_at = 0 OR c.uncounted = 0)
        ON CONFLICT DO NOTHING""")


def _copy_tombstones(editor: BaseDatabaseSchemaEditor) -> None:
    """A pruned call's time is lost, but it was before the end of its project's last pruned hour."""
    editor.execute("""
        INSERT INTO ingest_tombstone (project_id, name, request_id, "timestamp")
        SELECT t.project_id, t.call_id, '', coalesce(last.hour + 1, 0) * 3600000000 FROM ingest_prunedcallid t
        LEFT JOIN (SELECT project_id, max(hour) AS hour FROM ingest_hourlyrollup WHERE pruned GROUP BY 1) last
        ON last.project_id = t.project_id""")


def _pass_on_claims_of_dropped_spans(apps: Any, editor: BaseDatabaseSchemaEditor) -> None:
    """A span that gave way to its child still claimed its own parent. The child now holds that claim."""
    claims = apps.get_model("ingest", "Claim").objects
    projects = list(apps.get_model("ingest", "Project").objects.values_list("pk", flat=True))
    with editor.connection.cursor() as cursor:
        cursor.execute("""
            SELECT c."key", c.uncounted, c.call_id FROM ingest_claim c WHERE c.copied_at = 0
            AND NOT EXISTS (SELECT 1 FROM ingest_project p CROSS JOIN ingest_request r
                WHERE r.project_id = p.id AND r.call_id = c.call_id)
            AND NOT EXISTS (SELECT 1 FROM ingest_project p CROSS JOIN ingest_tombstone t
                WHERE t.project_id = p.id AND t.name = c.call_id)""")
        dropped = cursor.fetchall()
    for _ in range(MAX_NESTING):
        passed_on = []
        for page in _pages(dropped):
            by_own_key = defaultdict(list)
            for key, uncounted, call_id in page:
                for project in projects:
                    by_own_key[_hash(f"{project}/{call_id}")].append((key, uncounted))
            for own_keys in _pages(by_own_key):
                for own_key, child in claims.filter(key__in=own_keys, copied_at=0).values_list("key", "call_id"):
                    passed_on += [(key, uncounted, child) for key, uncounted in by_own_key[own_key]]
        new = [claims.model(key=key, uncounted=n, copied_at=0, call_id=child) for key, n, child in passed_on]
        claims.bulk_create(new, PAGE, ignore_conflicts=True)
        dropped = passed_on


def _convert_requests(apps: Any, editor: BaseDatabaseSchemaEditor) -> None:
    """A claim names no project, but its hash includes one, so in any other project it matches nothing."""
    requests = apps.get_model("ingest", "Request").objects.order_by("id")
    columns = ("id", "project_id", "timestamp", "reports", "call_id", "request_id", "upstream_request_id")
    last = 0
    while page := list(requests.filter(id__gt=last).values_list(*columns)[:PAGE]):
        last = page[-1][0]
        claimed = _claimed(apps, [row[4] for row in page])
        updates, rows = [], []
        for pk, project, timestamp, packed, call_id, *other_columns in page:
            reports = json.decode(packed)
            ids = {report.get(name) for report in reports for name in ID_FIELDS}
            other_ids = ids - {None, "", IN_COLUMN, call_id, *other_columns}
            keys = sorted(claimed[call_id] | {("id", name) for name in other_ids})
            if keys:
                _give_keys(reports[0], claimed[call_id])
                updates.append((_encode(reports), _encode(keys), pk))
                rows += [(project, role, name, timestamp, pk) for role, name in keys]
        with editor.connection.cursor() as cursor:
            cursor.executemany('UPDATE ingest_request SET reports = %s, "keys" = %s WHERE id = %s', updates)
            cursor.executemany(
                'INSERT INTO ingest_callkey (project_id, "role", name, "timestamp", request_pk)'
                " VALUES (%s, %s, %s, %s, %s)",
                rows,
            )


def _convert_waiting(apps: Any) -> None:
    for batch in apps.get_model("ingest", "Batch").objects.iterator(1):
        reports = json.decode(zlib.decompress(batch.reports))
        for page in _pages(reports):
            claimed = _claimed(apps, [report.get("call_id", "") for report in page])
            for report in page:
                _give_keys(report, claimed[report.get("call_id", "")])
        batch.reports = zlib.compress(_encode(reports).encode(), 1)
        batch.save(update_fields=["reports"])
    for failed in apps.get_model("ingest", "FailedEvent").objects.exclude(call_id="").iterator():
        report = json.decode(failed.report)
        _give_keys(report, _claimed(apps, [failed.call_id])[failed.call_id])
        failed.report = _encode(report)
        failed.save(update_fields=["report"])


def _claimed(apps: Any, call_ids: list[str]) -> Keys:
    keys: Keys = defaultdict(set)
    claims = apps.get_model("ingest", "Claim").objects.filter(call_id__in=call_ids)
    for call_id, key, copied_at in claims.values_list("call_id", "key", "copied_at"):
        keys[call_id].add(({0: "original", LOOSE: "lookalike"}.get(copied_at, "duplicate"), str(key)))
    return keys


def _give_keys(report: dict[str, Any], keys: set[tuple[str, str]]) -> None:
    if keys:
        report["keys"] = sorted(keys)


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1 or 1


def _encode(value: object) -> str:
    return json.encode(value).decode()


def _pages(items: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(items)
    while page := list(islice(rest, PAGE)):
        yield page


class Migration(migrations.Migration):
    dependencies = [("ingest", "0006_call_keys")]
    operations = [
        migrations.RunPython(convert),
        migrations.DeleteModel("Claim"),
        migrations.DeleteModel("PrunedCallId"),
    ]
