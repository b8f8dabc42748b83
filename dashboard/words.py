"""What each flag, verdict and bucket is called, and what it means, in the same words on every page.

The strings are lazy: each is translated when it is shown, so never cache one as `str` at import time.
"""

from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext_lazy as _

from pricing import causes

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise as Text
else:
    Text = str  # that name exists only in Django's type stubs


class Word(NamedTuple):
    label: Text
    tone: str  # the badge's CSS class: good, plain, warn or bad
    meaning: Text
    advice: Text = ""


BUCKETS = {
    "uncached_input": _("Uncached input"),
    "cache_read": _("Cache read"),
    "cache_write": _("Cache write"),
    "output": _("Output"),
}

FLAGS = {
    "unpriced": Word(
        _("Unpriced"),
        "bad",
        _("No price list has a usable rate for this model, so its cost is unknown and is left out of every total."),
        _("Add a price or an alias, then reprice."),
    ),
    "assumed_rate": Word(
        _("Assumed rate"),
        "warn",
        _("No price list states one of the rates that this request needs, so it was derived from another."),
        _("Add the real rate, then reprice."),
    ),
    "no_usage": Word(
        _("No usage"),
        "bad",
        _("The event held no token counts that Tokenbook recognises, so its cost is unknown."),
        _("For a chat stream, set stream_options.include_usage and read it to the end. Otherwise check the raw usage."),
    ),
    "inconsistent_usage": Word(
        _("Inconsistent usage"),
        "warn",
        _("The reported counts contradict one another, or one is missing or impossible. The nearest reading was used."),
        _("Compare the buckets with the raw usage. If the convention is known, name it in the format field."),
    ),
    "incomplete": Word(
        _("Incomplete"),
        "warn",
        _("The call was cut short, so the provider may have billed more tokens than it reported."),
        _("Import the provider's bill to learn what was charged."),
    ),
    "billed_differs": Word(
        _("Billed differs"),
        "bad",
        _("The biller's charge differs from the computed cost by more than 1%."),
        _("Send the support snippet to the biller, or record their markup or discount under Prices."),
    ),
    "billed_as_uncached": Word(
        _("Billed as uncached"),
        "bad",
        _("The charge matches what this request would cost with no prompt cache discount."),
        _("Ask the biller why cached tokens were charged as plain input."),
    ),
    "unpriced_fee": Word(
        _("Fee left out"),
        "warn",
        _("The call used a tool whose fee the response does not reveal, so the cost covers the rest only."),
        _("Import the provider's bill to learn what was charged."),
    ),
}

VERDICTS = {
    "hit": Word(_("Hit"), "good", _("It read at least 90% of what the turn before left in the prompt cache.")),
    "cold_start": Word(
        _("Cold start"),
        "plain",
        _("It is the first turn of its lane, or the first after a compaction, so it is exempt."),
    ),
    "first_write": Word(
        _("First write"), "plain", _("Nothing was cached before it, and it wrote to the prompt cache.")
    ),
    "partial": Word(_("Partial"), "warn", _("It reused a fixed start of the prompt, and the rest was new.")),
    "parallel": Word(_("Parallel"), "plain", _("The turn before was still running, so its write was not ready.")),
    "too_short": Word(_("Too short"), "plain", _("The prompt is shorter than the model will cache.")),
    "not_cached": Word(_("Not cached"), "warn", _("Prompt caching is off, or its marker was dropped on the way.")),
    "not_reported": Word(
        _("Not reported"),
        "warn",
        _("The usage has no cache fields: the model has no prompt cache, or a relay strips them."),
    ),
    "prefix_changed": Word(_("Prefix changed"), "bad", _("The start of the prompt changed since the turn before.")),
    "expired": Word(_("Expired"), "bad", _("The session was idle for longer than the prompt cache lives.")),
    "rerouted": Word(_("Rerouted"), "bad", _("It went to another provider or backend than the turn before.")),
    "missed": Word(
        _("Missed"), "bad", _("It missed for an unknown cause: a drifting prefix, or a relay's account pool.")
    ),
    "no_input": Word(_("No input"), "plain", _("It is not a turn: the call failed, or a gateway answered it.")),
}

CAUSES: dict[str, Text] = {
    causes.AGREES: _("Billed as computed"),
    causes.AS_UNCACHED: _("Cache reads charged as plain input"),
    causes.OTHER_LIFETIME: _("A write charged at the other lifetime"),
    causes.OTHER_TIER: _("A different tier"),
    causes.OTHER: _("A markup, or unexplained"),
    causes.UNPRICED: _("Billed, with no price to compare"),
}

_BUDGET_NAMES = {"project": _("Project {name}"), "user": _("User {name}"), "model": _("Model {name}")}


def budget_name(dimension: str, name: str) -> str:
    if dimension.startswith("tag:"):
        return _("Tag {tag}: {value}").format(tag=dimension.removeprefix("tag:"), value=name)
    return _BUDGET_NAMES[dimension].format(name=name)
