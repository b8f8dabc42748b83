import pytest
from django.core.management import call_command

from ingest.ledger import pruning
from ingest.ledger.verify import repair, verify
from ingest.models import Project, Request, Session
from tests.events import MONTH, START, event
from tokenbook import housekeeping

CUTOFF = (START + 100) * 10**6
EVENTS = [
    *(event(f"alone-{n}", at=n, user="ada", tags={"team": "a"}) for n in range(5)),
    *(event(f"old-{n}", write=2000, at=n, session_id=f"old-{n % 2}", user="bob") for n in range(6)),
    event("open-1", write=2000, at=1, session_id="open"),
    event("open-2", read=2000, at=101, session_id="open"),
    event("new", at=100, user="ada"),
]


@pytest.fixture
def months(api):
    return lambda: [api(f"months/{MONTH}", group_by=by) for by in ("model", "day", "user", "tag:team")]


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(pruning, "_PAGE", 2)


def test_pruning_keeps_the_months_totals_and_takes_only_whole_sessions(project, send, months):
    send(*EVENTS)
    before = months()
    assert pruning.prune(project.pk, CUTOFF) == 11
    assert sorted(Request.objects.values_list("request_id", flat=True)) == ["new", "open-1", "open-2"]
    assert Session.objects.get().session_id == "open"
    findings = verify(project.pk)
    repair(project.pk, findings)
    assert (months(), findings.differences) == (before, {})


def test_a_replay_of_pruned_events_counts_nothing_twice(project, send, months):
    send(*EVENTS)
    before = months()
    pruning.prune(project.pk, CUTOFF)
    send(*EVENTS)
    assert months() == before
    send(event("late", at=2))
    assert pruning.prune(project.pk, CUTOFF) == 1
    assert months()[0]["totals"]["requests"] == len(EVENTS) + 1


def test_pruning_one_project_leaves_another_alone(project, send):
    other = Project.objects.create(name="other")
    send(*EVENTS)
    send(*EVENTS[:8], to=other)
    pruning.prune(project.pk, CUTOFF)
    send(*EVENTS, to=other)
    assert Request.objects.filter(project=other).count() == len(EVENTS)
    assert not verify(other.pk).differences


def test_nothing_is_pruned_unless_asked(project, send, settings):
    send(event("old", timestamp="2020-01-01"), event("now", timestamp=None))
    housekeeping.prune_old_requests()
    call_command("prune", older_than=10**12)
    assert Request.objects.count() == 2
    settings.RETENTION_DAYS = 30
    housekeeping.prune_old_requests()
    assert Request.objects.get().request_id == "now"
