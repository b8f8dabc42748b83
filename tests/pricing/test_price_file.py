import json

import pytest
from django.core.management import CommandError, call_command

from pricing.models import PriceRule

FLAT = {"input_cost_per_token": 3e-6, "output_cost_per_token": 15e-6}
UPSTREAM = {f"host/model-{n}": FLAT | {"litellm_provider": "host"} for n in range(500)}


@pytest.fixture
def load(db, tmp_path, capsys):
    def run(content):
        (file := tmp_path / "prices.json").write_text(content if isinstance(content, str) else json.dumps(content))
        call_command("load_prices", file)
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"input_cost_per_token": 3}, r"\$3,000,000 per 1,000,000 .* write 0.000003"),
        ({"output_cost_per_token": "0.015"}, "output_cost_per_token .* far more"),
        ({"input_cost_per_token": 3e-12}, "far less"),
        ({"input_cost_per_token_above_200k_tokens": 6}, "above_200k_tokens .* far more"),
        ({"input_cost_per_token": 1.5e-7, "output_cost_per_token": 6e-4}, "nowhere near the input rate"),
        ({"cache_read_input_token_cost": 3e-5}, "dearer than uncached input"),
        ({"search_context_cost_per_query": 10}, "write 0.01"),
        ({"tiered_pricing": [{"range": [0, 1000], "input_cost_per_token": 2}]}, "far more"),
        ({"output_cost_per_tokens": 5e-6}, "Did you mean output_cost_per_token"),
        ({"cache_read_cost_per_token": 3e-7}, "not a known key"),
        ({"Output_Cost_Per_Token": 1e-5}, "output_cost_per_token is listed twice"),
        ({"cache_creation_input_token_cost": 3.75e-5}, "nowhere near the input rate"),
        ({"input_cost_per_token_above_200_tokens": 6e-6}, "Did you mean 200k"),
        ({"alias": "gpt-4o"}, "Did you mean alias_of"),
        ({"ouput": "0.00001"}, "not a known key"),
        ({"output_price": 15}, "not a known key"),
        ({"inputCostPerToken": 3e-6}, "Did you mean input_cost_per_token"),
        ({"input_cost_per_token_batch": 1e-6}, "Did you mean input_cost_per_token_batches"),
        ({"input_cost_per_token_above_200k": 6e-6}, "Did you mean input_cost_per_token_above_200k_tokens"),
        ({"cache_creation_input_token_cost_above_1h": 6e-6}, "Did you mean cache_creation_input_token_cost_above_1hr"),
        ({"tiered_pricing": [{"range": [0, 1000], "input_cost": 2e-6}]}, "not a known key"),
        ({"tiered_pricing": [{"rnage": [0, 1000], "input_cost_per_token": 2e-6}]}, "range"),
        ({"tierd_pricing": []}, "not a known key"),
        ({"search_context_cost_per_query": {"medium": 0.01}}, "search_context_size_medium"),
        ({"currency": "CNY"}, "must be in USD"),
        ({"alias_of": "nobody"}, "alias_of names 'nobody'"),
    ],
)
def test_a_slip_stops_the_whole_file_and_is_named(load, changes, cause):
    with pytest.raises(CommandError, match=f"house: .*{cause}"):
        load({"good": FLAT, "house": FLAT | changes})
    assert not PriceRule.objects.exists()


def test_a_price_per_thousand_tokens_is_caught_by_the_list_price(load):
    with pytest.raises(CommandError, match=r"list price, \$0.15"):
        load({"gpt-4o-mini": {"input_cost_per_token": 0.00015, "output_cost_per_token": 0.0006}})


def test_rates_with_no_model_and_a_repeated_key_are_refused(load):
    with pytest.raises(CommandError, match="a model needs an object"):
        load(FLAT)
    with pytest.raises(CommandError, match="input_cost_per_token is listed twice"):
        load('{"m": {"input_cost_per_token": 1e-6, "input_cost_per_token": 5e-6}}')


def test_descriptions_pass_and_prices_that_are_not_applied_are_named(load):
    extras = {"max_input_tokens": 9000, "mode": "chat", "supports_prompt_caching": True, "note": "input by Ada"}
    dearest = {"input_cost_per_token": 150e-6, "output_cost_per_token": 600e-6}
    notes = load({"a": FLAT | extras | {"output_cost_per_image": 0.04}, "b": dearest, "c": dict.fromkeys(FLAT, 0)})
    assert notes.endswith("does not apply: output_cost_per_image\n") and PriceRule.objects.count() == 3


def test_litellms_own_list_loads_with_new_keys_and_errors_of_its_own(load):
    newer = {"new": FLAT | {"litellm_provider": "host", "output_cost_per_hologram": 2}}
    wrong = {"wrong": {"litellm_provider": "host", "input_cost_per_token": 0.135}}
    notes = load(UPSTREAM | newer | wrong)
    assert "impossible rate: wrong" in notes and "output_cost_per_hologram" in notes
    assert PriceRule.objects.count() == 501


def test_an_entry_typed_into_litellms_list_is_still_checked(load):
    with pytest.raises(CommandError, match="far more"):
        load(UPSTREAM | {"house": {"input_cost_per_token": 3}})
    with pytest.raises(CommandError, match="Did you mean"):
        load(UPSTREAM | {"house": {"litellm_provider": "host", "input_cost_per_tokens": 3e-6}})


def test_an_alias_never_hides_the_rates_beside_it(load):
    with pytest.raises(CommandError, match="b: it has both alias_of and rates"):
        load({"a": FLAT, "b": {"alias_of": "a", "input_cost_per_token": 1e-6}})
