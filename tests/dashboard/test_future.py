"""A request that is dated in the future is not spent so far, on any page."""

import pytest
import time_machine
from django.core.management import call_command

from dashboard.alerts.episodes import evaluate
from dashboard.models import Alert, Budget
from pricing.money import TICKS_PER_USD
from tests.events import MODEL, MONTH, START, event

HOUR, DAY = 3600, 86_400


@pytest.fixture
def clock(db):
    with time_machine.travel(START, tick=False) as traveller:
        yield traveller


def charged(name, usd, at):
    return event(name, at=at, billed_cost=usd, user="ada", tags={"team": "search"})


@pytest.fixture
def budgets(clock, project):
    for dimension, value in (("project", ""), ("model", MODEL), ("user", "ada"), ("tag:team", "search")):
        Budget.objects.create(
            project=project, dimension=dimension, value=value, amount=100 * TICKS_PER_USD, thresholds=[80]
        )


@pytest.mark.parametrize("pruned", [False, True])
@pytest.mark.parametrize("ahead", [HOUR, 3 * DAY])
def test_it_counts_only_once_its_time_has_come(clock, budgets, send, api, ahead, pruned):
    def figures():
        overviews = [api("overview", month=MONTH, **filters) for filters in ({}, {"user": "ada"})]
        spent = [found["month_to_date"] for found in overviews] + [overviews[0]["totals"]["spend"]]
        standing = api("budgets")["results"]
        projected = [found["month_projected"] for found in overviews] + [budget["projected"] for budget in standing]
        return spent + [budget["spend"] for budget in standing], projected

    send(charged("old", 2, -12 * DAY), charged("new", 1, -HOUR))
    if pruned:
        call_command("prune", older_than=7)
    before = figures()
    send(charged("ahead", 900, ahead))
    evaluate()
    assert figures() == before and before[0] == ["3"] * 7
    assert not Alert.objects.exists()
    clock.move_to(START + ahead)
    assert figures()[0] == ["903"] * 7


def test_a_clock_that_is_a_little_fast_still_counts(clock, send, api):
    send(charged("fast", 1, 90))
    assert api("overview")["month_to_date"] == "1"
