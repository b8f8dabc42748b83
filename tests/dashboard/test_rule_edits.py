"""Correcting a price rule, and what Prices offers for requests that have no price."""

from datetime import date

import pytest

from ingest.ledger.reprice import reprice
from ingest.runtime import jobs
from pricing import lookup
from pricing.changes import summary
from pricing.models import PriceChange, PriceRule
from tests.events import MODEL, RATES, event

AFTER_THE_REQUESTS = date(2026, 8, 20)
FIELDS = ("kind", "provider", "model", "since", "rates", "target", "factor", "currency", "paid", "credit")


@pytest.fixture
def edit(admin_client):
    """Opens a rule's form, and submits it with some fields changed."""

    def submit(rule, **changes):
        url = f"/prices/{'currency' if rule.currency else 'rules'}/{rule.pk}"
        filled = {field.name: field.value() or "" for field in admin_client.get(url).context["form"]}
        return admin_client.post(url, filled | changes)

    return submit


@pytest.fixture
def remedies(admin_client):
    return lambda: [(row.remedy, row.rule) for row in admin_client.get("/prices").context["doubtful"]]


def test_every_kind_of_rule_survives_an_edit_that_changes_nothing(project, set_prices, admin_client, edit):
    tiers = {"input_cost_per_token_batches": "0.0000007", "input_cost_per_token_above_200k_tokens": "0.000005"}
    set_prices({"tiered": RATES | tiers}, provider="openai", since=AFTER_THE_REQUESTS)
    admin_client.post("/prices/alias", {"model": "prod", "target": MODEL, "since": "2026-01-02"})
    admin_client.post("/prices/factor", {"provider": "relay", "multiplier": "0.12345678"})
    admin_client.post("/prices/factor", {"provider": "dear", "multiplier": "1.5"})
    unit_cost = {"provider": "relay", "paid": "100", "currency": "CNY", "credit": "110", "per_usd": "7.2"}
    admin_client.post("/prices/currency/unit-cost", unit_cost)
    before = list(PriceRule.objects.order_by("pk").values(*FIELDS))
    for rule in PriceRule.objects.order_by("pk"):
        assert edit(rule).status_code == 302
    assert list(PriceRule.objects.order_by("pk").values(*FIELDS)) == before and len(before) == 7


def test_a_correction_from_the_model_s_page_keeps_the_rule_s_dates(send, admin_client, edit, api):
    send(event("r", 10**6, output=0))
    rule = PriceRule.objects.get()
    assert f'/prices/rules/{rule.pk}">Correct this price' in admin_client.get("/prices/model", {"model": MODEL}).text
    edit(rule, uncached_input="3")
    reprice("", "ada")
    assert api("requests/r")["cost"] == "3" and PriceRule.objects.get().since is None


def test_a_new_price_says_that_it_starts_today(project, admin_client):
    url = f"/prices/add?model={MODEL}"
    assert "starts today" in admin_client.get(url).text and "correct it instead" in admin_client.get(url).text
    saved = admin_client.post(url, {"uncached_input": "3", "since": (today := lookup.today())}, follow=True)
    assert f"It starts on {today}" in saved.text


def test_moving_a_rule_leaves_no_copy_and_is_on_the_record(project, edit):
    edit(PriceRule.objects.get(), since="2026-08-20")
    assert PriceRule.objects.get().since == AFTER_THE_REQUESTS
    *_, removed, saved = map(summary, PriceChange.objects.order_by("pk"))
    assert removed.startswith(f"Removed the rule for {MODEL}:") and f"{MODEL} from 2026-08-20" in saved


def test_an_edit_overwrites_neither_another_rule_nor_a_newer_edit(project, set_prices, edit, admin_client):
    set_prices({MODEL: RATES}, since=AFTER_THE_REQUESTS)
    later = PriceRule.objects.latest("pk")
    assert "Another rule for the same thing" in edit(later, since="").text
    edit(later, uncached_input="3")
    stale = admin_client.post(f"/prices/rules/{later.pk}", {"uncached_input": "4"}, follow=True)
    assert "nothing was saved" in stale.text and PriceRule.objects.count() == 2


def test_an_edit_can_drop_a_tier(set_prices, edit):
    set_prices({MODEL: RATES | {"input_cost_per_token_batches": "0.000001"}})
    edit(PriceRule.objects.get(), drop_tiers="on")
    assert PriceRule.objects.get().rates == RATES


def test_spend_follows_an_edited_unit_cost_and_a_needed_rate_cannot_be_moved_away(send, admin_client, edit, api):
    send(event("r", 10**6, output=0))
    unit_cost = {"provider": "anthropic", "paid": "4", "currency": "CNY", "credit": "1", "per_usd": "8"}
    admin_client.post("/prices/currency/unit-cost", unit_cost)
    edit(PriceRule.objects.get(kind="unit_cost"), paid="2")
    jobs.run_waiting()
    assert api("requests/r")["cost"] == "0.5"
    assert "needs an exchange rate" in edit(PriceRule.objects.get(kind="exchange_rate"), since="2026-08-20").text
    assert PriceRule.objects.get(kind="exchange_rate").since is None


@pytest.mark.parametrize("kind", ["price", "alias"])
def test_requests_that_predate_their_rule_lead_to_its_date_and_then_to_reprice(
    send, set_prices, admin_client, remedies, edit, kind
):
    send(event("r", model="new"))
    assert remedies() == [("add_price", None)]
    if kind == "price":
        set_prices({"new": RATES}, since=AFTER_THE_REQUESTS)
    else:
        admin_client.post("/prices/alias", {"model": "new", "target": MODEL, "since": AFTER_THE_REQUESTS})
    rule = PriceRule.objects.get(model="new")
    assert remedies() == [("start_earlier", rule)] and "It has a price now" not in admin_client.get("/prices").text
    edit(rule, since="")
    assert remedies() == [("reprice", None)]
    reprice("", "ada")
    assert remedies() == []


def test_once_a_missing_rate_is_added_the_next_step_is_to_reprice(send, set_prices, remedies):
    set_prices({"new": {"input_cost_per_token": "0.000002"}})
    send(event("r", read=100, output=0, model="new"))
    assert remedies() == [("add_rate", None)]
    set_prices({"new": RATES})
    assert remedies() == [("reprice", None)]
