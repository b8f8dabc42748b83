"""A batch's lookups read a few rows for each event, whatever PostgreSQL's statistics say."""

from tests.deployment import Deployment

SCRIPT = """
import json
from django.db import transaction
from bench.traffic import Traffic
from ingest.intake.accept import take
from ingest.runtime.sql import query
from ingest.models import Project
from ingest.sources.json_events import decode

READ = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
query("ALTER TABLE ingest_request SET (autovacuum_enabled = off)")
for name in ("never analyzed", "newer than the statistics"):
    project, traffic = Project.objects.create(name=name), Traffic(1, 20_000)
    for size in (5000, 5000, 100):
        with transaction.atomic():
            before = query(READ)[0][0]
            take(project.pk, [json.dumps(event) for event in traffic.batch(size)], decode)
            print((query(READ)[0][0] - before) // size)
    query("ANALYZE")
"""


def test_recording_reads_no_table_whole(postgres, tmp_path):
    store = Deployment(tmp_path, DATABASE_URL=postgres.migrated_database())
    rows_per_event = [int(line) for line in store.manage("shell", "-v0", "-c", SCRIPT).split()]
    assert len(rows_per_event) == 6 and max(rows_per_event) < 20, rows_per_event
