from decimal import Decimal

import pytest
from django.db import OperationalError

from dashboard import job_wording
from ingest.models import Job
from ingest.runtime import jobs
from ingest.runtime.failures import Failure
from ingest.runtime.locks import exclusive
from tokenbook.job_functions import BY_KIND


def add(a, b):
    jobs.progress(1, 2)
    assert Job.objects.values_list("state", "done", "total").get(state="running") == ("running", 1, 2)
    return {"sum": Decimal(a + b)}


def refuse():
    raise jobs.JobError(Failure("catalog_not_fetched"), Failure.of("http_status", status=404))


def crash():
    raise KeyError("secret")


def lose_the_database():
    raise OperationalError("disk I/O error")


@pytest.fixture
def start(monkeypatch):
    def start(function, user=None, **arguments):
        monkeypatch.setitem(BY_KIND, function.__name__, function)
        return jobs.enqueue(function.__name__, user, **arguments)

    return start


def test_every_kind_has_a_function_and_a_title(db):
    assert set(BY_KIND) == set(Job.Kind)
    arguments = {"month": "", "dry_run": False, "project_id": 0}
    assert all(job_wording.title(Job(kind=kind, arguments=arguments)) != kind for kind in Job.Kind)


def finished(job):
    jobs.run_waiting()
    job.refresh_from_db()
    return job


def test_a_job_keeps_its_progress_its_result_and_who_started_it(admin_user, start):
    job = finished(start(add, admin_user, a=1, b=2))
    assert (job.state, job.result, job.user, job.finished) == ("done", {"sum": "3"}, admin_user, True)


def test_a_failed_job_says_why_and_holds_up_no_other(db, start):
    refused, crashed, good = (start(refuse), start(crash), start(dict))
    assert finished(good).state == "done"
    assert finished(refused).state == "failed"
    assert job_wording.error(refused) == "The catalog could not be fetched. Its server answered with status 404."
    assert finished(crashed).failures == [{"code": "crashed", "params": {"exception": "KeyError"}}]


def test_a_job_whose_process_died_is_run_again(db, start):
    job = start(add, a=1, b=2)
    Job.objects.update(state="running", attempts=1)
    assert (finished(job).state, job.attempts) == ("done", 2)


def test_a_job_that_keeps_being_interrupted_is_given_up(db, start):
    job = start(lose_the_database)
    for _ in range(jobs.MAX_ATTEMPTS):
        with pytest.raises(OperationalError):
            jobs.run_waiting()
    assert "interrupted" in job_wording.error(finished(job))


def test_a_job_is_left_to_the_process_that_is_running_jobs(transactional_db, elsewhere, start):
    job = start(dict)
    with exclusive("jobs"):
        elsewhere(jobs.run_waiting)
    assert Job.objects.get().state == "waiting"
    elsewhere(jobs.run_waiting)
    assert Job.objects.get(pk=job.pk).state == "done"
