"""Makes the large store some times larger, far sooner than ingest would."""

from django.db import connection, transaction
from django.db.models import F, Max, Model

from ingest.columns import blocks
from ingest.models import DailyRollup, HourlyRollup, Project, Request, Session
from ingest.models.measures import MEASURES
from ingest.runtime import sql


def multiply(times: int) -> None:
    """Repeats every request and session under new ids, with a new value of the tag that is unique to each."""
    sql.query("PRAGMA cache_size = -2000000")
    requests, sessions = (model.objects.aggregate(last=Max("id"))["last"] for model in (Request, Session))
    for copy in range(1, times):
        session_id = f"CASE session_id WHEN '' THEN '' ELSE '{copy}' || session_id END"
        with transaction.atomic():
            _repeat(Session, sessions, copy, session_id=session_id)
            _repeat(
                Request,
                requests,
                copy,
                call_id=f"'{copy}' || call_id",
                request_id=f"'{copy}' || request_id",
                session_id=session_id,
                session_pk=f"CASE session_pk WHEN 0 THEN 0 ELSE session_pk + {copy * sessions} END",
                tags=f"""replace(tags, '"trace":"', '"trace":"{copy}')""",
                keys="''",
            )
    for rollup in (DailyRollup, HourlyRollup):
        rollup.objects.update(**{name: F(name) * times for name in MEASURES})
    blocks.stamp(Project.objects.get(name="bench").pk, range(requests, requests * times + 1))
    connection.close()


def _repeat(model: type[Model], last: int, copy: int, **changed: str) -> None:
    changed["id"] = f"id + {copy * last}"
    table, columns = model._meta.db_table, [field.column for field in model._meta.concrete_fields]
    values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
    sql.query(f"INSERT INTO {table} ({sql.quoted(columns)}) SELECT {values} FROM {table} WHERE id <= {last}")
