from datetime import date

from tests.events import MODEL, RATES, event

FLAT = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}


def test_a_missing_rate_follows_the_catalogs_ratio(set_prices, send, api):
    set_prices({"claude-sonnet-4-5": FLAT})
    send(
        event("a", 0, 0, 10_000, 0, model="claude-sonnet-4-5-20250929"),
        event("b", 1000, output=0, model="claude-sonnet-4-5", service_tier="batch"),
    )
    assert (api("requests/a")["cost"], api("requests/a")["flags"]) == ("0.001", ["assumed_rate"])
    assert (api("requests/b")["cost"], api("requests/b")["flags"]) == ("0.0005", ["assumed_rate"])


def test_a_price_holds_only_for_its_provider_and_from_its_date(set_prices, send, api):
    set_prices({MODEL: FLAT}, provider="relay", since=date(2026, 8, 16))
    send(
        *(
            event(f"{provider}-{at}", 1000, output=0, at=at, provider=provider)
            for provider in ("relay", "other")
            for at in (0, 86_400)
        )
    )
    costs = {row["request_id"]: row["cost"] for row in api("requests")["results"]}
    assert costs == {"relay-0": "0.002", "relay-86400": "0.001", "other-0": "0.002", "other-86400": "0.002"}


def test_a_snapshot_that_the_catalog_prices_apart_keeps_its_own_price(set_prices, send, api):
    set_prices({"gpt-4o": FLAT})
    send(
        event("same", provider="openai", model="gpt-4o-2024-08-06"),
        event("apart", provider="openai", model="gpt-4o-2024-05-13"),
    )
    assert [api(f"requests/{name}")["price"]["source"] for name in ("same", "apart")] == ["operator", "catalog"]


def test_a_later_report_does_not_bring_in_new_prices(set_prices, send, api):
    send(event("a", 1000, output=0))
    set_prices({MODEL: FLAT})
    send(event("a", 1000, output=0, user="ada", billed_cost="0.002"))
    got = api("requests/a")
    assert (got["cost"], got["user"], got["flags"]) == ("0.002", "ada", [])


def test_a_refusal_and_a_declined_attempt_are_free(send, api):
    attempts = [
        {"type": kind, "input_tokens": 1000, "output_tokens": out}
        for kind, out in (("message", 0), ("fallback_message", 100))
    ]
    send(
        {
            "request_id": "refused",
            "response": {"model": MODEL, "stop_reason": "refusal", "usage": {"input_tokens": 1000, "output_tokens": 0}},
        },
        event("fell back", usage={"input_tokens": 1000, "output_tokens": 100, "iterations": attempts}),
    )
    assert (api("requests/refused")["cost"], api("requests/fell back")["cost"]) == ("0", "0.003")


def test_a_difference_is_given_its_likely_cause(set_prices, send, api):
    set_prices({MODEL: RATES | {f"{key}_priority": str(float(rate) * 3) for key, rate in RATES.items()}})
    bills = {
        "agrees": "0.029",
        "as_uncached": "0.042",
        "other_lifetime": "0.044",
        "other_tier": "0.087",
        "other": "0.035",
    }
    send(*(event(cause, 1000, 10_000, 10_000, 0, billed_cost=bill) for cause, bill in bills.items()))
    for cause in bills:
        assert [row["request_id"] for row in api("requests", cause=cause)["results"]] == [cause]


def test_a_steady_markup_is_not_mistaken_for_another_lifetime(send, api):
    # At the 1 h rate this call would cost 0.01155, which is within 1% of its cost plus 15%.
    send(event("a", 3707, 1034, output=0, billed_cost="0.01149885"))
    assert len(api("requests", provider="anthropic", markup=15)["results"]) == 1
