"""Two days of noisy traffic, and on the second one thing changes."""

import random
from datetime import date
from decimal import Decimal

import pytest
import time_machine

from ingest.ledger.pruning import prune
from tests.events import MODEL, RATES, START, event

DAY = 86400
DAYS = {"since": "2026-08-16", "until": "2026-08-16", "base_since": "2026-08-15", "base_until": "2026-08-15"}
DEAR = {name: str(Decimal(rate) * 4) for name, rate in RATES.items()}
LONG = RATES | {
    f"{name}_above_200k_tokens": str(Decimal(rate) * 2) for name, rate in RATES.items() if "1hr" not in name
}
T3_F2 = {"tag:tenant": "t3", "tag:feature": "f2"}
F1 = {"tag:feature": "f1"}


def call(pick, day, tenant=None, feature=None):
    """`trace` is unique to each call, `account` always goes with `tenant`, and feature f3 has a model of its own."""
    tenant, feature = tenant or f"t{pick.randrange(8)}", feature or f"f{pick.randrange(4)}"
    name = pick.randbytes(8).hex()
    tags = {"tenant": tenant, "zaccount": f"account of {tenant}", "feature": feature, "trace": name}
    tags["env"] = "prod" if pick.random() < 0.9 else "staging"
    counts = pick.randrange(100, 900), pick.randrange(400), pick.randrange(10_000, 30_000), pick.randrange(50, 400)
    model = "other-model" if feature == "f3" else MODEL
    at = day * DAY + pick.randrange(40_000)
    return event(name, *counts, at=at, tags=tags, model=model, user=f"u{pick.randrange(300)}")


def usual(pick, day, count=600):
    return [call(pick, day) for _ in range(count + pick.randrange(-15, 15))]


def where(calls, **tags):
    return [one for one in calls if tags.items() <= one["tags"].items()]


@pytest.fixture
def pick():
    return random.Random(0)


@pytest.fixture
def explained(api, send, set_prices):
    set_prices({"other-model": RATES, "dear-model": DEAR})

    def explain(*days, **query):
        for calls in days:
            send(*calls)
        answer = api("explain", **(query or DAYS))
        for part in (answer, *answer["drivers"]):
            assert sum(map(Decimal, part["effects"].values())) == Decimal(part["change"])
            if answer["per"] == "total":
                assert Decimal(part["change"]) == Decimal(part["totals"]["spend"]) - Decimal(
                    part["base_totals"]["spend"]
                )
        return answer

    return explain


def share(answer, effect):
    return float(Decimal(answer["effects"][effect]) / Decimal(answer["change"]))


def slices(answer):
    return [driver["slice"] for driver in answer["drivers"]]


def longer_prompts(one):
    one["usage"]["input_tokens"] += 30_000


def more_output(one):
    one["usage"]["output_tokens"] *= 20


def broken_cache(one):
    usage = one["usage"]
    usage["input_tokens"] += usage["cache_read_input_tokens"]
    usage["cache_read_input_tokens"] = 0


def rewritten_cache(one):
    usage = one["usage"]
    usage["cache_creation_input_tokens"] += usage["cache_read_input_tokens"]
    usage["cache_read_input_tokens"] = 0


def new_model(one):
    one["model"] = "dear-model"


def marked_up(one):
    rates = (Decimal(rate) for rate in ("0.000002", "0.0000025", "0.0000002", "0.00001"))
    one["billed_cost"] = str(5 * sum(count * rate for count, rate in zip(one["usage"].values(), rates, strict=True)))


CAUSES = [
    (longer_prompts, "size", "average prompt"),
    (more_output, "size", "average answer"),
    (broken_cache, "cache", "read from the cache"),
    (rewritten_cache, "cache", "read from the cache"),
    (new_model, "model_mix", "calls moved from"),
    (marked_up, "price", "the same tokens cost"),
]


@pytest.mark.parametrize(("cause", "effect", "words"), CAUSES)
@pytest.mark.parametrize("changed_day", [1, 0], ids=["rise", "fall"])
def test_each_cause_comes_out_as_itself(cause, effect, words, changed_day, pick, explained):
    days = [usual(pick, 0), usual(pick, 1)]
    for one in where(days[changed_day], feature="f1"):
        cause(one)
    answer = explained(*days)
    assert share(answer, effect) == pytest.approx(1, abs=0.2)
    assert slices(answer)[0] == F1
    assert "in feature f1, " in answer["sentence"]
    assert words in answer["sentence"]
    assert ("more than" if changed_day else "less than") in answer["sentence"]


@pytest.mark.parametrize(("cause", "effect", "words"), CAUSES)
def test_with_no_noise_the_other_effects_are_nothing(cause, effect, words, explained):
    before = usual(random.Random(1), 0, 100)
    after = [
        one | {"request_id": one["request_id"] + "+", "timestamp": one["timestamp"] + DAY}
        for one in usual(random.Random(1), 0, 100)
    ]
    for one in where(after, feature="f1"):
        cause(one)
    answer = explained(before, after)
    assert {name for name, amount in answer["effects"].items() if amount != "0"} == {effect}


def test_a_spike_of_calls_is_traced_to_its_tenant_and_feature(pick, explained):
    answer = explained(usual(pick, 0), usual(pick, 1), [call(pick, 1, "t3", "f2") for _ in range(700)])
    assert share(answer, "volume") == pytest.approx(1, abs=0.1)
    assert slices(answer) == [T3_F2]
    more = answer["drivers"][0]["totals"]["requests"] - answer["drivers"][0]["base_totals"]["requests"]
    assert answer["sentence"].startswith("Sunday 16 Aug cost $")
    assert answer["sentence"].endswith(f"more than Saturday 15 Aug: tenant t3 with feature f2 made {more} more calls.")


def test_more_calls_of_a_kind_that_was_always_large_are_volume(pick, explained):
    days = usual(pick, 0), usual(pick, 1) + [call(pick, 1, "t3", "f2") for _ in range(100)]
    for one in where(days[0] + days[1], tenant="t3", feature="f2"):
        longer_prompts(one)
    assert share(explained(*days), "volume") == pytest.approx(1, abs=0.1)


def test_two_spikes_are_two_drivers_and_not_what_they_share(pick, explained):
    spikes = [call(pick, 1, "t1") for _ in range(600)] + [call(pick, 1, "t5") for _ in range(400)]
    assert slices(explained(usual(pick, 0), usual(pick, 1), spikes)) == [{"tag:tenant": "t1"}, {"tag:tenant": "t5"}]


def test_a_feature_is_named_before_the_model_that_nearly_all_its_calls_use(pick, explained):
    days = usual(pick, 0), usual(pick, 1) + [call(pick, 1, "t3", "f3") for _ in range(300)]
    for one in (days[0] + days[1])[::40]:
        one["model"] = "no-such-model"
    assert slices(explained(*days)) == [{"tag:tenant": "t3", "tag:feature": "f3"}]


def test_a_tenant_that_left_is_named_though_others_made_a_few_dear_calls(pick, explained):
    dear = [call(pick, 1, tenant) | {"model": "dear-model"} for tenant in ("t1", "t2", "t4") for _ in range(4)]
    before = usual(pick, 0)
    again = [one | {"request_id": one["request_id"] + "+", "timestamp": one["timestamp"] + DAY} for one in before]
    days = before, [one for one in again if one["tags"]["tenant"] != "t0"] + dear
    for one in days[0] + days[1]:
        one["tags"]["plan"] = "free" if one["tags"]["tenant"] in ("t0", "t3") else "paid"
    assert slices(explained(*days))[0]["tag:tenant"] == "t0"


def test_one_user_among_many_is_found(pick, explained):
    answer = explained(usual(pick, 0), usual(pick, 1), [call(pick, 1) | {"user": "eve"} for _ in range(300)])
    assert slices(answer) == [{"user": "eve"}]


def test_a_tag_that_is_unique_to_each_request_never_drives(pick, explained):
    huge = call(pick, 1, "t3", "f2") | {"user": None}
    huge["usage"]["input_tokens"] = 5_000_000
    answer = explained(usual(pick, 0), usual(pick, 1), [huge])
    assert "tag:trace" not in str(slices(answer))
    assert Decimal(answer["drivers"][0]["change"]) > 9


def test_a_release_that_only_replaces_another_does_not_hide_the_cause(pick, explained):
    days = usual(pick, 0), usual(pick, 1) + [call(pick, 1, "t3", "f2") for _ in range(200)]
    for day, calls in enumerate(days):
        for one in calls:
            one["tags"]["release"] = f"1.{day + (pick.random() < 0.3)}"
    assert slices(explained(*days))[0] == T3_F2


def test_a_release_is_named_when_everything_changed_with_it(pick, explained):
    days = usual(pick, 0), usual(pick, 1)
    for day, calls in enumerate(days):
        for one in calls:
            one["tags"]["release"] = f"1.4{day}"
    for one in days[1]:
        broken_cache(one)
    answer = explained(*days)
    assert share(answer, "cache") == pytest.approx(1, abs=0.1)
    assert answer["sentence"].endswith("It came with release 1.41.")


def test_growth_everywhere_names_no_slice(pick, explained):
    answer = explained(usual(pick, 0), usual(pick, 1, 1500))
    assert share(answer, "volume") == pytest.approx(1, abs=0.1)
    assert answer["sentence"].endswith("No one slice of the traffic stands out.")


def test_a_price_change(pick, explained, set_prices):
    set_prices({"other-model": DEAR}, since=date(2026, 8, 16))
    days = usual(pick, 0), usual(pick, 1)
    for one in days[0] + days[1]:
        one["model"] = pick.choice([MODEL, "other-model"])
    answer = explained(*days)
    assert share(answer, "price") == pytest.approx(1, abs=0.15)
    assert slices(answer) == [{"model": "other-model"}]


def test_a_service_tier_is_a_price(explained):
    def day(number, tier):
        calls = [event(f"{number}-{n}", at=number * DAY, model="claude-sonnet-4-5") for n in range(9)]
        return [one | {"usage": one["usage"] | {"service_tier": tier}} for one in calls]

    answer = explained(day(0, "batch"), day(1, "standard"))
    assert share(answer, "price") == 1
    assert answer["sentence"].split(": ")[1].startswith("the same tokens cost 100.0% more")


def test_a_longer_cache_lifetime_is_cache(explained):
    hour = event("b", write=9000, at=DAY)
    hour["usage"]["cache_creation"] = {"ephemeral_1h_input_tokens": 9000}
    assert share(explained([event("a", write=9000), hour]), "cache") == 1


def test_passing_the_long_context_threshold_is_size(pick, explained, set_prices):
    set_prices({MODEL: LONG})
    days = usual(pick, 0), usual(pick, 1)
    for calls, size in zip(days, (160_000, 201_000), strict=True):
        for one in calls:
            one["usage"]["input_tokens"] += size
    answer = explained(*days)
    assert share(answer, "size") == pytest.approx(1, abs=0.1)
    assert abs(share(answer, "price")) < 0.001


def test_more_searches_are_size(explained):
    searching = event("b", at=DAY, model="claude-sonnet-4-5")
    searching["usage"]["server_tool_use"] = {"web_search_requests": 5}
    answer = explained([event("a", model="claude-sonnet-4-5"), searching])
    assert (answer["change"], answer["effects"]["size"]) == ("0.05", "0.05")


def test_changes_that_cancel_are_both_found(explained):
    pick = random.Random(0)
    before = usual(pick, 0)
    after = [one | {"request_id": one["request_id"] + "+", "timestamp": one["timestamp"] + DAY} for one in before]
    answer = explained(
        before, after, [call(pick, 0, "t1") for _ in range(300)], [call(pick, 1, "t5") for _ in range(300)]
    )
    assert sorted(part["tag:tenant"] for part in slices(answer)) == ["t1", "t5"]
    assert "about the same" in answer["sentence"]
    assert "tenant t5 cost $" in answer["sentence"]


def test_periods_of_unequal_length(pick, explained):
    days = [usual(pick, day, 200) for day in range(4)]
    query = {"since": "2026-08-18", "until": "2026-08-18", "base_since": "2026-08-15", "base_until": "2026-08-17"}
    assert share(explained(*days, **query), "volume") == pytest.approx(1, abs=0.1)
    daily = explained([call(pick, 3, "t3", "f2") for _ in range(300)], per="day", **query)
    assert Decimal(daily["change"]) == pytest.approx(
        Decimal(daily["totals"]["spend"]) - Decimal(daily["base_totals"]["spend"]) / 3
    )
    assert slices(daily) == [T3_F2]


def test_the_example_in_the_manual(explained):
    monday = [event(f"m{n}", 1000, 0, 20_000, 0) for n in range(1000)]
    tuesday = [event(f"t{n}", 13_000, 0, 10_000, 0, at=DAY) for n in range(1500)]
    effects = explained(monday, tuesday)["effects"]
    assert effects == {"volume": "14", "size": "4", "model_mix": "0", "cache": "18", "price": "0"}


def test_a_large_store_is_read_another_way_with_the_same_result(pick, explained, monkeypatch):
    """The glance then takes `user` for a dimension in which every request has a value of its own."""
    answer = explained(usual(pick, 0), [call(pick, 1) | {"user": "eve"} for _ in range(300)], usual(pick, 1))
    monkeypatch.setattr("dashboard.queries.explain.slices._GLANCE", 10)
    monkeypatch.setattr("dashboard.queries.explain.slices._FEW_COMBINATIONS", 1)
    assert explained() == answer


def test_an_empty_side(pick, explained):
    nothing = explained()
    assert (nothing["change"], nothing["drivers"]) == ("0", [])
    assert nothing["sentence"] == "There are no requests in Sunday 16 Aug or in Saturday 15 Aug."
    answer = explained(usual(pick, 1, 100), [call(pick, 1, "t3") for _ in range(400)])
    assert (share(answer, "volume"), slices(answer)[0]) == (1, {"tag:tenant": "t3"})
    assert share(explained(since="2026-08-17", until="2026-08-17"), "volume") == 1


def test_unpriced_and_failed_calls_do_not_pass_for_smaller_or_cheaper_ones(pick, explained):
    unpriced = [call(pick, 1) | {"model": "no-such-model"} for _ in range(300)]
    failed = [call(pick, 1) | {"usage": {}, "status": "error"} for _ in range(300)]
    answer = explained(usual(pick, 0), usual(pick, 1, 1200), unpriced, failed)
    assert share(answer, "volume") == pytest.approx(1, abs=0.1)
    assert answer["totals"]["unpriced_requests"] == 300


def test_the_change_in_unpriced_requests_is_unknown(api, send, admin_client):
    send(*(event(f"{n}", at=(n > 0) * DAY, model="no-such-model") for n in range(3)))
    answer = api("explain", **DAYS)
    assert (answer["change"], answer["effects"], answer["totals"]["requests"]) == (None, None, 2)
    assert "the change is unknown" in answer["sentence"]
    assert "$0.00" not in admin_client.get("/explain", DAYS).text


def test_a_move_to_a_model_with_no_price_is_no_plain_saving(pick, explained):
    days = usual(pick, 0, 200), usual(pick, 1, 200)
    moved = where(days[1], feature="f1")
    for one in moved:
        one["model"] = "no-such-model"
    ending = f"That leaves out {len(moved)} requests in Sunday 16 Aug whose cost is unknown."
    assert explained(*days)["sentence"].endswith(ending)


def test_an_outage_is_told_by_the_calls_that_went_through(pick, explained):
    days = usual(pick, 0), usual(pick, 1)
    before, after = (where(calls, feature="f1") for calls in days)
    for one in after[10:]:
        one |= {"usage": {}, "status": "error"}
    assert f"in feature f1, calls that used any tokens went from {len(before)} to 10." in explained(*days)["sentence"]


def test_failed_calls_are_no_part_of_the_average_prompt(explained, admin_client):
    failed = [event(f"f{n}", at=DAY) | {"usage": {}, "status": "error"} for n in range(9)]
    answer = explained([event("a", 1000, 0, 0, 0), event("b", 5000, 0, 0, 0, at=DAY)], failed)
    assert "the average prompt went from 1,000 to 5,000 tokens" in answer["sentence"]
    assert [side.prompt for side in admin_client.get("/explain", DAYS).context["report"].sides] == [1000, 5000]


def test_a_release_that_was_live_during_a_spike_is_not_given_the_usual_calls(pick, explained):
    days = usual(pick, 0), usual(pick, 1)
    spike = [call(pick, 1, feature="f2") for _ in range(200)]
    for one in days[0] + days[1]:
        one["tags"]["release"] = "old"
    for one in days[1][:300] + spike:
        one["tags"]["release"] = "new"
    assert slices(explained(*days, spike))[0] == {"tag:feature": "f2"}


@pytest.mark.parametrize("per", ["total", "request"])
def test_the_effects_add_up_as_the_page_shows_them(per, pick, explained, admin_client):
    explained(*(usual(pick, day, 60) for day in range(7)))
    for day in range(16, 22):
        query = {"since": f"2026-08-{day}", "until": f"2026-08-{day}", "per": per}
        report = admin_client.get("/explain", query).context["report"]
        shown = [report.change, *(effect.amount for effect in report.effects())]
        change, *effects = (Decimal(text.replace("$", "").replace("−", "-")) for text in shown)
        assert sum(effects) == change


def test_the_values_to_compare_forgive_spaces_or_are_said_to_be_missing(api, send):
    send(event("a", tags={"release": "1"}), event("b", at=9, tags={"release": "2"}))
    answer = api("explain", month="2026-08", compare="tag: release", value=" 2", base_value="1 ")
    assert (answer["period"]["value"], answer["base"]["value"], answer["change"]) == ("2", "1", "0")
    sentence = api("explain", month="2026-08", compare="tag:nope")["sentence"]
    assert sentence == "These requests do not have two values of nope to compare."


def test_a_charge_for_a_model_with_no_price_is_explained(explained):
    calls = [event(f"{day}", at=day * DAY, model="no-such-model", billed_cost=day + 1) for day in range(2)]
    assert explained(calls)["effects"]["price"] == "1"


def test_two_values_of_a_tag_are_compared_per_request(pick, explained):
    old, new = usual(pick, 0, 900), usual(pick, 1, 300)
    for release, calls in (("1.41", old), ("1.42", new)):
        for one in calls:
            one["tags"]["release"] = release
    for one in where(new, feature="f1"):
        broken_cache(one)
    answer = explained(old, new, month="2026-08", compare="tag:release")
    assert (answer["period"]["value"], answer["base"]["value"], answer["per"]) == ("1.42", "1.41", "request")
    each = [Decimal(answer[side]["spend"]) / answer[side]["requests"] for side in ("totals", "base_totals")]
    assert Decimal(answer["change"]) == pytest.approx(each[0] - each[1])
    assert (answer["effects"]["volume"], slices(answer)[0]) == ("0", F1)
    assert share(answer, "cache") == pytest.approx(1, abs=0.1)
    assert answer["sentence"].startswith("Release 1.42 cost $")
    backwards = explained(month="2026-08", compare="tag:release", value="1.41")
    assert Decimal(backwards["change"]) == -Decimal(answer["change"])


def test_a_value_with_no_requests_cannot_be_compared(api, send):
    send(event("a", tags={"release": "1"}))
    answer = api("explain", month="2026-08", compare="tag:release", value="1", base_value="0")
    assert (answer["change"], answer["effects"]) == (None, None)
    assert answer["sentence"] == "There are no priced requests in release 0 to compare release 1 with."


def test_filters_hold_on_both_sides_and_names_stay_text(explained):
    name = 'a"b; --$rows'
    calls = [event(f"{n}", at=(n > 3) * DAY, user="ab"[n % 2], tags={name: "x'y" if n > 5 else "z"}) for n in range(20)]
    answer = explained(calls, user="a", **DAYS)
    assert (answer["base_totals"]["requests"], answer["totals"]["requests"]) == (2, 8)
    assert slices(answer)[0] == {f"tag:{name}": "x'y"}


@pytest.mark.parametrize(
    ("period", "base"),
    [
        ({"month": "2026-03"}, ("2026-02-01T00", "2026-03-01T00")),
        ({"since": "2026-08-10", "until": "2026-08-12"}, ("2026-08-07T00", "2026-08-10T00")),
        ({"since": "2026-08-10T14:00:00Z", "until": "2026-08-10T16:00:00Z"}, ("2026-08-09T14", "2026-08-09T16")),
    ],
)
def test_the_base_is_the_period_before_unless_it_is_given(api, period, base):
    found = api("explain", **period)["base"]
    assert (found["since"][:13], found["until"][:13]) == base


@pytest.mark.parametrize(
    "query",
    [
        {"base_since": "2026-08-01"},
        {"base_since": "2026-08-02", "base_until": "2026-08-01"},
        {"since": "2026-08-02", "until": "2026-08-01"},
        {"compare": "colour"},
        {"value": "1"},
        {"per": "week"},
        {"group_by": "model"},
        DAYS | {"compare": "tag:release"},
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(api, query):
    api("explain", 400, **query)


def test_every_figure_on_the_page_leads_to_its_requests(pick, send, api, admin_client, set_prices):
    set_prices({"other-model": RATES})
    send(*usual(pick, 0, 100), *usual(pick, 1, 100), *(call(pick, 1, "t3", "f2") for _ in range(100)))
    for query in (DAYS, {"month": "2026-08", "compare": "tag:feature", "value": "f2", "base_value": "f1"}):
        page = admin_client.get("/explain", query)
        assert api("explain", **query)["sentence"] in page.text
        report = page.context["report"]
        drivers = list(report.drivers())
        for side in (*report.sides, *drivers[0].sides):
            assert len(api("requests", limit=1000, **side.query)["results"]) == side.totals.requests
        assert api("explain", **drivers[0].query)["totals"]["requests"] == drivers[0].sides[1].totals.requests
    assert "Give both ends" in admin_client.get("/explain", {"base_since": "2026-08-01"}).text


class TestAfterPruning:
    @pytest.fixture(autouse=True)
    def _prune_the_first_day(self, pick, explained, project):
        days = usual(pick, 0, 200), usual(pick, 1, 200)
        for one in where(days[1], feature="f3"):
            broken_cache(one)
        self.before, self.month = explained(*days), explained(month="2026-08", tag="feature:f3")
        assert prune(project.pk, (START + DAY // 2) * 10**6)

    def test_the_daily_totals_still_give_the_effects_and_the_model(self, explained):
        after = explained()
        assert (after["change"], after["pruned"]["until"]) == (self.before["change"], "2026-08-15")
        assert share(after, "cache") == pytest.approx(share(self.before, "cache"), abs=0.02)
        assert slices(after) == [{"model": "other-model"}]

    def test_what_needs_the_requests_is_not_guessed(self, api, admin_client):
        query = DAYS | {"tag": "feature:f3", "user": "u1"}
        answer = api("explain", **query)
        assert (answer["change"], answer["effects"], answer["drivers"]) == (None, None, [])
        assert "cannot be told" in answer["sentence"]
        assert "were pruned" in admin_client.get("/explain", query).text

    def test_a_day_that_is_still_running_is_set_against_a_whole_pruned_one(self, explained):
        with time_machine.travel(START + DAY + 41_000):
            assert explained(days=1)["change"] == self.before["change"]

    def test_a_month_keeps_its_change_for_one_tag(self, api):
        answer = api("explain", month="2026-08", tag="feature:f3")
        assert (answer["change"], answer["effects"]) == (self.month["change"], None)

    def test_the_list_of_sessions_says_what_it_leaves_out(self, api):
        assert api("sessions")["pruned"]["requests"] == self.before["base_totals"]["requests"]

    def test_a_what_if_says_what_it_leaves_out(self, api):
        answer = api("what-if", as_model="dear-model")
        assert answer["requests"] == self.before["totals"]["requests"]
        assert answer["pruned"]["requests"] == self.before["base_totals"]["requests"]


def test_today_is_set_against_the_same_part_of_yesterday(api):
    with time_machine.travel(START + DAY, tick=False):
        base = api("explain", days=1)["base"]
    assert (base["since"], base["until"]) == ("2026-08-15T00:00:00Z", "2026-08-15T12:00:00Z")
