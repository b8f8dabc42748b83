import random
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.alerts import episodes
from dashboard.alerts.check import Check, Problem
from dashboard.alerts.details import SpendSpike
from dashboard.models import Alert
from ingest.ledger.reprice import reprice
from ingest.models import Project
from ingest.times import now
from tests.events import MODEL, RATES, event
from tests.faults import hour_of, noisy_hour

DAY, WEEK = 24, 168
DROP, MISSING, SPIKE = "hit_rate_drop", "cache_fields_missing", "spend_spike"
DRIFT, UNPRICED = "billing_drift", "unpriced_model"
FAULTS = {
    DROP: {"hits": 0},
    MISSING: {"stripped": True},
    SPIKE: {"sessions": 6, "prompt": 900_000},
    DRIFT: {"markup": 2},
    UNPRICED: {"model": "brand-new"},
}


def office(hour, **shape):
    """Nothing at night or at weekends."""
    return hour_of(hour, **shape) if 9 <= hour % 24 < 17 and hour // 24 % 7 not in (2, 3) else []


def evidence(api):
    (alert,) = api("alerts")["results"]
    return alert, api("requests", **dict(parse_qsl(urlsplit(alert["evidence_url"]).query)), limit=1000)["results"]


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_fires_in_its_first_hour_and_links_to_its_requests(clock, api, kind):
    clock.history(WEEK + DAY + 10, office, markup=1)
    assert clock.alerts == []
    clock.run(1, **FAULTS[kind])
    alert, requests = evidence(api)
    costs = {DROP: "8.28", MISSING: "6.28", SPIKE: "21.524", DRIFT: "1.768", UNPRICED: None}
    assert (alert["kind"], alert["cost"], alert["resolved_at"]) == (kind, costs[kind], None)
    assert len(requests) == (60 if kind == SPIKE else 40)


@pytest.mark.parametrize("kind", FAULTS)
def test_a_lasting_fault_stays_one_alert_through_nights_and_weekends_until_it_is_fixed(clock, set_prices, kind):
    clock.history(WEEK + DAY + 10, office)
    for hours in [1] + [9] * 46:
        clock.history(hours, office, **FAULTS[kind])
        assert clock.alerts == [(kind, "")]
    set_prices({"brand-new": RATES})
    for _ in range(16):
        clock.history(9, office, markup=1, model=FAULTS[kind].get("model", MODEL))
    assert clock.alerts == [(kind, "recovered")]


@pytest.mark.parametrize("kind", [DROP, MISSING, SPIKE, DRIFT])
def test_a_fault_that_comes_back_fires_again(clock, kind):
    clock.history(WEEK + DAY + 10, office)
    for _ in range(2):
        clock.run(3, **FAULTS[kind])
        clock.history(2 * DAY + 1, office, markup=1)
    assert clock.alerts[0] == (kind, "recovered") and [fired for fired, _ in clock.alerts] == [kind, kind]


@pytest.mark.parametrize("kind", FAULTS)
def test_an_accepted_fault_is_the_new_normal(clock, admin_user, client, kind):
    clock.history(WEEK + DAY + 10, office)
    clock.run(1, **FAULTS[kind])
    client.force_login(admin_user)
    client.post(f"/alerts/{Alert.objects.get().pk}/accept")
    for hours in [1] * 5 + [9] * 20:
        clock.history(hours, office, **FAULTS[kind])
    assert clock.alerts == [(kind, "accepted")]


@pytest.mark.parametrize("kind", FAULTS)
def test_an_import_of_old_faults_is_quiet(clock, send, kind):
    first = clock.hour
    clock.skip(2 * WEEK)
    send(*(call for n in range(WEEK + DAY) for call in office(first + n)))
    send(*hour_of(first + WEEK + DAY + 10, **FAULTS[kind]))
    clock.run(1, sessions=0)
    assert clock.alerts == []


@pytest.mark.parametrize("kind", FAULTS)
def test_low_traffic_is_quiet(clock, kind):
    clock.history(WEEK + DAY + 10, office)
    clock.run(2, **FAULTS[kind] | {"sessions": 1, "turns": 2, "prompt": 9000})
    assert clock.alerts == []


@pytest.mark.parametrize("seed", range(3))
def test_a_month_of_healthy_noisy_traffic_fires_nothing(clock, seed):
    clock.skip(seed * 2 * DAY + 2)  # with the nightly job, which would be news if it came unannounced
    clock.run(30 * DAY, noisy_hour, pick=random.Random(seed))
    assert clock.alerts == []


@pytest.mark.parametrize("kind", [DROP, MISSING, SPIKE])
def test_a_fault_is_found_in_noisy_traffic(clock, kind):
    pick = random.Random(7)
    clock.history(WEEK + DAY + 11, noisy_hour, pick=pick)
    clock.run(1, **FAULTS[kind] | {"sessions": 12}, streamed=True, pick=pick)
    assert clock.alerts == [(kind, "")]


@pytest.mark.parametrize("kind", [DROP, MISSING])
def test_a_fault_in_streams_alone_is_found_under_ten_times_as_many_sound_calls(clock, api, kind):
    def mixed(hour, **shape):
        return hour_of(hour, 40, prompt=5000) + hour_of(hour, streamed=True, **shape)

    clock.history(5, mixed)
    clock.run(1, mixed, **FAULTS[kind])
    alert, requests = evidence(api)
    assert (alert["kind"], len(requests)) == (kind, 40) and " streamed calls" in alert["change"]


def test_an_app_that_begins_to_stream_is_held_to_what_it_got_before(clock):
    clock.history(6)
    clock.run(2, streamed=True, stripped=True)
    assert clock.alerts == [(MISSING, "")]


def test_a_provider_that_strips_every_model_is_one_alert(clock, set_prices):
    def both(hour, **shape):
        return hour_of(hour, **shape) + hour_of(hour, model="other", streamed=True, **shape)

    set_prices({"other": RATES})
    clock.history(6, both)
    clock.run(2, both, stripped=True)
    assert Alert.objects.get().evidence.keys() == {"provider", "since"}


def test_a_partial_drop_fires_where_the_rate_is_steady(clock):
    clock.history(2 * DAY)
    clock.run(1, sessions=8, hits=0.5)
    assert "55.5% on 72 unstreamed calls, where 99.9% is usual" in Alert.objects.get().wording.change()


def test_cold_starts_are_no_drop(clock):
    clock.history(2 * DAY)
    clock.run(2, sessions=40, turns=2, prompt=10_000)
    assert clock.alerts == []


def test_a_daytime_fault_is_not_ended_by_sound_nights(clock):
    clock.history(2 * DAY + 9)
    for _ in range(3):
        clock.run(10, sessions=12, hits=0)
        clock.run(14)
    assert clock.alerts == [(DROP, "")]


def test_one_heavy_session_is_no_spike_but_a_runaway_one_is(clock):
    clock.history(WEEK + DAY + 10, office)
    clock.run(1, sessions=1, turns=120, prompt=900_000)
    assert clock.alerts == []
    clock.history(DAY + 1, office)
    clock.run(1, sessions=1, turns=400, prompt=900_000)
    assert clock.alerts == [(SPIKE, "")]


def test_a_request_dated_later_in_the_hour_is_not_spent_until_its_time(clock, send):
    clock.history(WEEK + DAY + 10, office)
    at_ten_to = datetime.fromtimestamp(clock.hour * 3600 + 3000, UTC).isoformat()
    send(*(event(f"early-{n}", 900_000, timestamp=at_ten_to) for n in range(60)))
    episodes.evaluate()
    assert clock.alerts == []
    clock.skip(seconds=1200)
    episodes.evaluate()
    assert (SPIKE, "") in clock.alerts


def test_a_first_monday_is_no_spike(clock):
    clock.skip(5 * DAY)
    clock.history(2 * DAY + 9, sessions=1, prompt=400_000)
    clock.run(8, sessions=6, prompt=400_000)
    assert clock.alerts == []


def test_a_steady_markup_fires_once_and_an_accepted_one_again_only_when_it_doubles(clock):
    clock.run(6, markup=1.15)
    episodes.resolve(Alert.objects.get(), Alert.Resolution.ACCEPTED)
    clock.history(DAY, markup=1.2)
    assert len(clock.alerts) == 1
    clock.run(6, markup=2)
    assert clock.alerts == [(DRIFT, "accepted"), (DRIFT, "")]


def test_a_reprice_resolves_an_unpriced_model_at_once(clock, set_prices):
    clock.run(1, model="brand-new")
    set_prices({"brand-new": RATES})
    reprice("", "test")
    clock.run(1, sessions=0)
    assert clock.alerts == [(UNPRICED, "recovered")]


def test_made_up_model_names_flood_no_one(clock):
    clock.run(2, lambda hour: [call for n in range(40) for call in hour_of(hour, 1, model=f"made-up-{n}")])
    assert len(clock.alerts) == 10


@pytest.mark.parametrize("kind", [DROP, DRIFT, UNPRICED])
def test_an_alert_ends_two_weeks_after_its_traffic(clock, kind):
    clock.history(6)
    clock.run(1, **FAULTS[kind])
    clock.history(13 * DAY, sessions=0)
    assert clock.alerts == [(kind, "")]
    clock.history(3 * DAY, sessions=0)
    assert clock.alerts == [(kind, "idle")]


def test_quiet_projects_add_nothing_to_a_pass(clock, django_assert_num_queries):
    clock.history(6)
    with CaptureQueriesContext(connection) as alone:
        episodes.evaluate()
    Project.objects.bulk_create(Project(name=f"quiet-{n}") for n in range(20))
    with django_assert_num_queries(len(alone)):
        episodes.evaluate()


def test_the_database_refuses_an_evaluator_that_is_late_to_the_same_episode(clock, project):
    check = Check(project.pk, Alert.Kind.SPEND_SPIKE, now(), {})
    found = Problem("spend", SpendSpike(0, 1, 0, 0, 0, "", 0), None, {}, 0)
    episodes.fire(check, found)
    episodes.fire(check, found)
    clock.skip(1)
    episodes.resolve(Alert.objects.get(), Alert.Resolution.RECOVERED)
    episodes.fire(check, found)
    assert len(clock.alerts) == 1
    episodes.fire(replace(check, now_us=now()), found)
    assert len(clock.alerts) == 2
