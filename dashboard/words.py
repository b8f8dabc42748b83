"""What each flag, verdict and bucket is called, and what it means, in the same words on every page."""

from typing import NamedTuple

from pricing import causes


class Word(NamedTuple):
    label: str
    tone: str  # good, plain, warn or bad
    meaning: str
    advice: str = ""


BUCKETS = {
    "uncached_input": "Uncached input",
    "cache_read": "Cache read",
    "cache_write": "Cache write",
    "output": "Output",
}

FLAGS = {
    "unpriced": Word(
        "Unpriced",
        "bad",
        "No price list has a usable rate for this model, so its cost is unknown and is left out of every total.",
        "Add a price or an alias, then reprice.",
    ),
    "assumed_rate": Word(
        "Assumed rate",
        "warn",
        "No price list states one of the rates that this request needs, so it was derived from another.",
        "Add the real rate, then reprice.",
    ),
    "no_usage": Word(
        "No usage",
        "bad",
        "The event held no token counts that Tokenbook recognises, so its cost is unknown.",
        "For a chat stream, set stream_options.include_usage and read it to the end. Otherwise check the raw usage.",
    ),
    "inconsistent_usage": Word(
        "Inconsistent usage",
        "warn",
        "The reported counts contradict one another, or one is missing or impossible. The nearest reading was used.",
        "Compare the buckets with the raw usage. If the convention is known, name it in the format field.",
    ),
    "incomplete": Word(
        "Incomplete",
        "warn",
        "The call was cut short, so the provider may have billed more tokens than it reported.",
        "Import the provider's bill to learn what was charged.",
    ),
    "billed_differs": Word(
        "Billed differs",
        "bad",
        "The biller's charge differs from the computed cost by more than 1%.",
        "Send the support snippet to the biller, or record their markup or discount under Prices.",
    ),
    "billed_as_uncached": Word(
        "Billed as uncached",
        "bad",
        "The charge matches what this request would cost with no prompt cache discount.",
        "Ask the biller why cached tokens were charged as plain input.",
    ),
    "unpriced_fee": Word(
        "Fee left out",
        "warn",
        "The call used a tool whose fee the response does not reveal, so the cost covers the rest only.",
        "Import the provider's bill to learn what was charged.",
    ),
}

VERDICTS = {
    "hit": Word("Hit", "good", "It read at least 90% of what the turn before left in the prompt cache."),
    "cold_start": Word(
        "Cold start", "plain", "It is the first turn of its lane, or the first after a compaction, so it is exempt."
    ),
    "first_write": Word("First write", "plain", "Nothing was cached before it, and it wrote to the prompt cache."),
    "partial": Word("Partial", "warn", "It reused a fixed start of the prompt, and the rest was new."),
    "parallel": Word("Parallel", "plain", "The turn before was still running, so its write was not ready."),
    "too_short": Word("Too short", "plain", "The prompt is shorter than the model will cache."),
    "not_cached": Word("Not cached", "warn", "Prompt caching is off, or its marker was dropped on the way."),
    "not_reported": Word(
        "Not reported", "warn", "The usage has no cache fields: the model has no prompt cache, or a relay strips them."
    ),
    "prefix_changed": Word("Prefix changed", "bad", "The start of the prompt changed since the turn before."),
    "expired": Word("Expired", "bad", "The session was idle for longer than the prompt cache lives."),
    "rerouted": Word("Rerouted", "bad", "It went to another provider or backend than the turn before."),
    "missed": Word("Missed", "bad", "It missed for an unknown cause: a drifting prefix, or a relay's account pool."),
    "no_input": Word("No input", "plain", "It is not a turn: the call failed, or a gateway answered it."),
}

CAUSES = {
    causes.AGREES: "Billed as computed",
    causes.AS_UNCACHED: "Cache reads charged as plain input",
    causes.OTHER_LIFETIME: "A write charged at the other lifetime",
    causes.OTHER_TIER: "A different tier",
    causes.OTHER: "A markup, or unexplained",
    causes.UNPRICED: "Billed, with no price to compare",
}
