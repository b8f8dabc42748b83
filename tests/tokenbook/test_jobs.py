from decimal import Decimal

import pytest
from django.db import OperationalError

from ingest.models import Job
from ingest.runtime import jobs
from ingest.runtime.locks import exclusive


def add(a, b):
    jobs.progress(1, 2)
    assert Job.objects.values_list("state", "done", "total").get(state="running") == ("running", 1, 2)
    return {"sum": Decimal(a + b)}


def refuse():
    raise jobs.JobError("The file has no rows.")


def crash():
    raise KeyError("secret")


def lose_the_database():
    raise OperationalError("disk I/O error")


def finished(job):
    jobs.run_waiting()
    job.refresh_from_db()
    return job


def test_a_job_keeps_its_progress_its_result_and_who_started_it(admin_user):
    job = finished(jobs.start(add, "Add", admin_user, a=1, b=2))
    assert (job.state, job.result, job.user, job.finished) == ("done", {"sum": "3"}, admin_user, True)


def test_a_failed_job_says_why_and_holds_up_no_other(db):
    refused, crashed, good = (jobs.start(refuse, "", None), jobs.start(crash, "", None), jobs.start(dict, "", None))
    assert finished(good).state == "done"
    assert (finished(refused).state, refused.error) == ("failed", "The file has no rows.")
    assert "KeyError" in finished(crashed).error and "secret" not in crashed.error


def test_a_job_whose_process_died_is_run_again(db):
    job = jobs.start(add, "Add", None, a=1, b=2)
    Job.objects.update(state="running", attempts=1)
    assert (finished(job).state, job.attempts) == ("done", 2)


def test_a_job_that_keeps_being_interrupted_is_given_up(db):
    job = jobs.start(lose_the_database, "", None)
    for _ in range(jobs.MAX_ATTEMPTS):
        with pytest.raises(OperationalError):
            jobs.run_waiting()
    assert "interrupted" in finished(job).error


def test_a_job_is_left_to_the_process_that_is_running_jobs(transactional_db, elsewhere):
    job = jobs.start(dict, "", None)
    with exclusive("jobs"):
        elsewhere(jobs.run_waiting)
    assert Job.objects.get().state == "waiting"
    elsewhere(jobs.run_waiting)
    assert Job.objects.get(pk=job.pk).state == "done"
