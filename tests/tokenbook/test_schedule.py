from datetime import timedelta

from django.db.models import F

from ingest.models import LastRun
from tokenbook import schedule
from tokenbook.schedule import Task

MINUTE = timedelta(minutes=1)


def test_a_periodic_function_runs_once_in_its_interval_even_after_another_fails(db, monkeypatch):
    runs = []

    def broken():
        raise ValueError

    monkeypatch.setattr(
        schedule, "SCHEDULE", [Task("broken", broken, MINUTE), Task("good", lambda: runs.append(1), MINUTE)]
    )
    schedule.run_due()
    schedule.run_due()
    assert len(runs) == 1
    LastRun.objects.update(started_at=F("started_at") - MINUTE)
    schedule.run_due()
    assert len(runs) == 2


def test_a_slow_periodic_function_is_not_started_again_while_it_runs(transactional_db, monkeypatch, elsewhere):
    runs = []

    def slow():
        runs.append(1)
        if len(runs) == 1:
            elsewhere(schedule.run_due)

    monkeypatch.setattr(schedule, "SCHEDULE", [Task("slow", slow, timedelta(0))])
    schedule.run_due()
    assert len(runs) == 1
