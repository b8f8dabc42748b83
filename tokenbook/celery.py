"""The Celery app. Its messages are only wake-ups: the work itself is in the database."""

from celery import Celery
from django.conf import settings

from ingest.columns import upkeep
from ingest.intake import inbox
from ingest.runtime import jobs
from tokenbook import schedule

_EVERY_TICK = ["sweep", "run_jobs", "run_due"]
if settings.CLICKHOUSE_URL:
    _EVERY_TICK.append("feed_copy")

app = Celery("tokenbook", broker=settings.REDIS_URL, fixups=[])
app.conf.update(
    task_default_queue="tokenbook",
    task_ignore_result=True,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_connect_timeout": 1, "socket_timeout": 2, "max_retries": 0},
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    beat_scheduler="celery.beat:Scheduler",  # keeps no file
    beat_schedule={
        task: {"task": task, "schedule": schedule.TICK_SECONDS, "options": {"expires": 5 * schedule.TICK_SECONDS}}
        for task in _EVERY_TICK
    },
)


@app.task(name="drain")
def drain(project_id: int) -> None:
    schedule.in_background(inbox.drain, project_id)


@app.task(name="sweep")
def sweep() -> None:
    schedule.in_background(inbox.sweep)


@app.task(name="run_jobs")
def run_jobs() -> None:
    schedule.in_background(jobs.run_waiting)


@app.task(name="run_due")
def run_due() -> None:
    schedule.in_background(schedule.run_due)
    schedule.in_background(upkeep.tidy_if_in_use)


@app.task(name="feed_copy")
def feed_copy() -> None:
    schedule.in_background(upkeep.feed_shared)
