import pytest
from django.contrib.auth.models import User
from django.core.management import call_command

from dashboard.alerts.episodes import evaluate
from dashboard.models import Alert, Budget
from dashboard.periods import Period
from dashboard.queries.budgets import budget_statuses
from ingest.bills.importing import remove_bill
from ingest.models import Bill, Project
from tests.events import MODEL, RATES
from tests.faults import hour_of

DAY = 24


def dollar(hour, dollars=1, **fields):
    return hour_of(hour, dollars, 1, usage={"input_tokens": 500_000, "output_tokens": 0}, **fields)


@pytest.fixture
def add(clock, project, admin_client):
    def post(status=302, path="new", **fields):
        form = {"project": project.pk, "dimension": "project", "amount": "10", "thresholds": "80, 100"} | fields
        admin_client.force_login(User.objects.get(username="admin"))  # the clock outruns a sign-in
        reply = admin_client.post(f"/alerts/budgets/{path}", form)
        assert reply.status_code == status
        return reply.text

    return post


def test_each_threshold_fires_once_a_month(clock, add, api):
    add()
    clock.run(7, dollar)
    assert clock.alerts == []
    clock.run(1, dollar)
    assert clock.alerts == [("budget", "")]
    clock.run(5, dollar)
    assert clock.alerts == [("budget", "replaced"), ("budget", "")]
    (alert,) = api("alerts", state="open")["results"]
    assert (alert["title"], alert["cost"]) == ("Project shop has reached 100% of its budget", "3")
    clock.history(29 * DAY, sessions=0)
    assert clock.alerts[1:] == [("budget", "month_ended")]
    clock.run(8, dollar)
    assert clock.alerts[2:] == [("budget", "")]


def test_of_thresholds_passed_at_once_only_the_highest_fires(clock, add, api):
    add(thresholds="50% 80% 100%")
    clock.run(1, dollar, dollars=9)
    evaluate()
    assert [alert["title"] for alert in api("alerts")["results"]] == ["Project shop has reached 80% of its budget"]


def test_raising_a_budget_ends_its_alert_and_arms_it_again(clock, add):
    add()
    clock.run(10, dollar)
    add(path=Budget.objects.get().pk, amount="20")
    clock.run(5, dollar)
    assert clock.alerts[1:] == [("budget", "budget_changed")]
    clock.run(1, dollar)
    add(path=f"{Budget.objects.get().pk}/remove")
    evaluate()
    assert clock.alerts[2:] == [("budget", "budget_changed")]


def test_an_accepted_threshold_stays_quiet(clock, add, admin_client, api):
    add()
    clock.run(8, dollar)
    admin_client.post(f"/alerts/{api('alerts')['results'][0]['id']}/accept")
    clock.run(1, dollar)
    assert clock.alerts == [("budget", "accepted")]


def test_an_import_of_past_months_is_quiet(clock, add, send):
    add()
    send(*dollar(clock.hour - 10 * DAY, 50))
    clock.run(1, dollar)
    assert clock.alerts == []


@pytest.mark.parametrize(
    ("scope", "fields"),
    [
        ({"dimension": "user", "value": "ada"}, {"user": "ada"}),
        ({"dimension": "model", "value": "other"}, {"model": "other"}),
        ({"dimension": "tag", "tag": "a:b", "value": "x&y"}, {"tags": {"a:b": "x&y"}}),
    ],
)
def test_a_budget_counts_only_its_own_requests(clock, add, api, send, set_prices, scope, fields):
    set_prices({"other": RATES})
    add(**scope)
    clock.run(1, dollar, dollars=30, user="bob", model=MODEL, tags={"a:b": "z"})
    send(*dollar(clock.hour, 30, **fields), to=Project.objects.create(name="other"))
    clock.run(1, dollar, dollars=8, **fields)
    (alert,) = api("alerts")["results"]
    assert len(api(f"requests?{alert['evidence_url'].partition('?')[2]}")["results"]) == 8
    assert [(b["spend"], b["used"]) for b in api("budgets")["results"]] == [("8", 0.8)]


def test_the_overview_and_months_show_the_projected_overrun(clock, add, api, admin_client):
    add(amount="500")
    add(amount="1000", dimension="user", value="ada")
    clock.history(2 * DAY, dollar, user="ada")
    clock.skip(seconds=1800)  # the end of 4 August: $24 a day, with 27 days to go
    standing = [(b["spend"], b["projected"], b["projected_overrun"]) for b in api("budgets")["results"]]
    assert standing == [("48", "696", "196"), ("48", "696", "0")]
    for path in ("/", "/months", "/alerts/budgets"):
        assert "$196.00 over" in admin_client.get(path).text
    clock.skip(30 * DAY)
    assert [(b["spend"], b["projected"]) for b in api("budgets", month="2026-08")["results"]] == [("48", None)] * 2
    assert api("budgets", month="2026-07")["results"] == []


def test_a_budget_says_what_it_could_not_price(clock, add, admin_client):
    add()
    clock.run(1, dollar, dollars=3, model="brand-new")
    assert "3 unpriced" in (page := admin_client.get("/alerts/budgets").text) and "$0.00" not in page


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"amount": "0"}, "greater than or equal to 0.01"),
        ({"amount": "NaN"}, "Enter a number"),
        ({"amount": "1e30"}, "at most 100,000,000 USD"),
        ({"thresholds": "0.8"}, "whole percentages"),
        ({"dimension": "user"}, "Say which one"),
        ({"dimension": "tag", "value": "x"}, "Name the tag"),
        ({}, "has a budget already"),
    ],
)
def test_a_wrong_budget_is_refused_with_its_cause(add, fields, error):
    add()
    assert error in add(200, **fields)
    assert Budget.objects.count() == 1


def test_a_projected_overrun_fires_once_a_weeks_pace_is_known_and_gives_way_to_a_threshold(clock, add, api):
    add(amount="500")
    add(amount="680", dimension="model", value=MODEL)  # $696 is within a projection's error of this one
    clock.history(7 * DAY, dollar)
    assert clock.alerts == []
    clock.run(2, dollar)
    (alert,) = api("alerts")["results"]
    assert alert["title"] == "Project shop is heading over budget" and "over budget" in alert["costing"]
    clock.history(10 * DAY, dollar)
    assert clock.alerts == [("budget", "replaced"), ("budget", "")]


def test_a_projected_overrun_ends_when_the_pace_falls_and_fires_when_it_rises_again(clock, add):
    add(amount="500")
    clock.history(8 * DAY, dollar)
    clock.history(5 * DAY, sessions=0)
    assert clock.alerts == [("budget", "recovered")]
    clock.history(7 * DAY, dollar)
    assert clock.alerts == [("budget", "recovered"), ("budget", "")]


def open_thresholds():
    evaluate()
    return [alert.detector_state["threshold"] for alert in Alert.objects.filter(kind="budget", resolved_at=None)]


@pytest.mark.parametrize("accepted", [False, True])
def test_a_budget_fires_again_after_a_wrong_bill_is_removed(clock, add, admin_client, send, tmp_path, accepted):
    add()
    send(dollar(clock.hour)[0] | {"request_id": "billed"})
    (tmp_path / "bill.csv").write_text("request_id,cost\nbilled,45\n")
    call_command("import_bill", tmp_path / "bill.csv", project="shop", provider="anthropic")
    assert open_thresholds() == [100]
    if accepted:
        admin_client.post(f"/alerts/{Alert.objects.get(kind='budget').pk}/accept")
    clock.skip(seconds=1)
    remove_bill(Bill.objects.get().pk)
    assert open_thresholds() == []
    clock.run(1, dollar, dollars=18)
    assert open_thresholds() == [100]


def test_a_budget_fires_again_when_its_amount_or_thresholds_come_back_down(clock, add):
    add()
    clock.run(1, dollar, dollars=12)
    changes = [({"amount": "50"}, []), ({"amount": "10"}, [100]), ({"thresholds": "50"}, [50])]
    for second, (change, expected) in enumerate(changes, 1):
        clock.skip(seconds=second)
        add(path=Budget.objects.get().pk, **change)
        assert open_thresholds() == expected


def test_a_budget_that_is_saved_over_its_limit_alerts_at_once(clock, add):
    clock.run(1, dollar, dollars=12)
    add()
    assert clock.alerts == [("budget", "")]


@pytest.mark.parametrize(
    "scope",
    [
        {"dimension": "model", "value": "Claude-Sonnet-4-5"},
        {"dimension": "model", "value": "anthropic/claude-sonnet-4.5"},
        {"dimension": "user", "value": "ADA"},
        {"dimension": "tag", "tag": "Team", "value": "Search"},
    ],
)
def test_a_budget_finds_its_requests_in_another_spelling(clock, add, api, send, scope):
    add(**scope)
    labels = {"user": "Ada", "tags": {"team": "search"}}
    for model in ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929"):
        send(*hour_of(clock.hour, 1, 1, model=model, **labels))
    send(*hour_of(clock.hour, 1, 1, model="claude-sonnet-4-6"))
    (status,) = budget_statuses((Project.objects.get().pk,), Period.this_month())
    assert status.totals.requests == len(api("requests", **status.filters)["results"]) == 2


def test_a_budget_that_matches_nothing_says_so(clock, add, admin_client):
    add(dimension="model", value="claude-sonet")
    assert "No request in this month has this name" in admin_client.get("/alerts/budgets").text
