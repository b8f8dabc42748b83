"""What a rate card says about its rates: where they are from, what changed them, and which were assumed."""

from django.utils.translation import gettext_lazy as _

from pricing.messages import Message


class Origin(Message):
    WORDING = {
        "bundled_catalog": "genai-prices {version}",
        "updated_catalog": _("genai-prices as of {day}"),
        "bundled_litellm": "LiteLLM {version}",
        "updated_litellm": _("LiteLLM as of {day}"),
        "operator": _("set by {author} on {day}"),
        "free_variant": _("a free variant"),
        "relay_log": _("the relay's own log"),
    }


class Modifier(Message):
    WORDING = {
        "peak_hours": _("Peak hours cost {factor}× the off-peak rates."),
        "peak_rates": _("These are the peak rates. Other hours cost less."),
        "long_output": _("These rates hold for an output of {tokens} tokens or more."),
        "lists_differ": _(
            "The price lists disagree, and {used} was used. For a million tokens {other} has {uncached_input} input,"
            " {cache_read} cache read and {output} output."
        ),
        "regional_price": _("LiteLLM's price for this region was used, and not the general one in genai-prices."),
        "follows_history": _("LiteLLM has no dates, so its rates are scaled to this day by genai-prices' history."),
        "bands_from_litellm": _("The long-context rates are from LiteLLM's list."),
        "read_from_litellm": _("The cache read rate is from LiteLLM's list."),
        "tier_from_litellm": _("The {tier} rates are from LiteLLM's list."),
        "region_us": _("US-only processing costs {factor}× the global rates."),
        "region_residency": _("Data residency costs {factor}× the global rates."),
        "region_vertex-regional": _("A regional Vertex AI endpoint costs {factor}× the global rates."),
        "tier_ratio": _("The {tier} rates keep the ratio to standard that was first listed on {day}."),
        "tier_factor": _("The {tier} tier costs {factor}× the standard rates."),
        "alias": _("The operator prices {alias} as {model}."),
        "operator_factor": _("The operator's factor of {factor} for {provider} applies."),
        "relay_multiplier": _("The multiplier of {factor} in the log of {provider} applies."),
        "unit_cost": _("A dollar of credit at {provider} costs {usd} USD, and these rates are what you really pay."),
        "maker_list_price": _("Billed by {provider}, and priced at the list price of {maker}."),
    }


class Assumption(Message):
    """How a rate that no list states was derived."""

    WORDING = {
        "catalog_fee": _("the catalog's fee for this model"),
        "catalog_ratio": _("derived from the catalog's ratio for this model"),
        "standard_rate": _("the list has no rate for this tier; derived from its standard rate"),
        "uncached_input_rate": _("the list has none; the uncached input rate stands in"),
        "cache_read_rate": _("the list has none; the cache read rate stands in"),
        "cache_write_rate": _("the list has none; the cache write rate stands in"),
        "output_rate": _("the list has none; the output rate stands in"),
        "typical_fee": _("the list has none; a typical fee stands in"),
        "usual_ratio": _("the list has none; derived from the biller's usual ratio"),
        "default_search_context": _(
            "the response gives no search context size; the fee for the default, low, stands in"
        ),
        "lists_differ": _("the two price lists give different rates, and neither says why"),
        "other_region": _("no list has this model's price in {region}; its usual rate stands in"),
        "maker_rate": _("{provider} does not list this model; its maker's rate stands in"),
    }
