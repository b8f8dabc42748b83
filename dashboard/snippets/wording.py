"""A snippet's words. They speak to a biller, so they are translated apart from the same words on a page."""

from django.utils.translation import override, pgettext_lazy

from dashboard.words import Text
from dashboard.words.relay_findings import MULTIPLIER_ROSE, UNRECORDED
from pricing import causes
from pricing.items import ITEMS

LANGUAGES = {"en": "English", "zh": "中文"}  # by the value of `lang`
_LOCALES = {"en": "en", "zh": "zh-hans"}

_WORDS: dict[str, Text] = {
    "title": pgettext_lazy("snippet", "Billing question"),
    "fact": pgettext_lazy("snippet", "{name}: {value}"),
    "lead": pgettext_lazy("snippet", "{text}:"),
    "request": pgettext_lazy("snippet", "Request {number}"),
    "request_id": pgettext_lazy("snippet", "Request ID"),
    "response_id": pgettext_lazy("snippet", "Response ID"),
    "upstream_request_id": pgettext_lazy("snippet", "Upstream request ID"),
    "timestamp": pgettext_lazy("snippet", "Time (UTC)"),
    "provider": pgettext_lazy("snippet", "Provider"),
    "model": pgettext_lazy("snippet", "Model"),
    "status": pgettext_lazy("snippet", "Status"),
    "ok": pgettext_lazy("snippet", "ok"),
    "error": pgettext_lazy("snippet", "error"),
    "incomplete": pgettext_lazy("snippet", "incomplete"),
    "usage": pgettext_lazy("snippet", "Usage, as the API returned it"),
    "catalog": pgettext_lazy("snippet", "At the list prices of {day}"),
    "operator": pgettext_lazy("snippet", "At the prices that we have on file for {day}"),
    "discount": pgettext_lazy("snippet", "{rates} less the agreed discount of {percent}%"),
    "markup": pgettext_lazy("snippet", "{rates} plus the agreed markup of {percent}%"),
    "list_rate": pgettext_lazy("snippet", "{step} (list price {rate})"),
    "tier": pgettext_lazy("snippet", "{rates}, {tier} tier"),
    "above": pgettext_lazy("snippet", "{rates}, for input above {tokens} tokens"),
    "url": pgettext_lazy("snippet", "Price list"),
    "assumed": pgettext_lazy("snippet", "{step} (rate assumed)"),
    "fee_left_out": pgettext_lazy("snippet", "{amount} plus a tool fee that the response does not show"),
    "expected": pgettext_lazy("snippet", "Expected"),
    "billed": pgettext_lazy("snippet", "Billed"),
    "difference": pgettext_lazy("snippet", "Difference"),
    "unknown": pgettext_lazy("snippet", "unknown"),
    "requests": pgettext_lazy("snippet", "Requests"),
    "unpriced_requests": pgettext_lazy("snippet", "Requests that we could not price"),
    "cost": pgettext_lazy("snippet", "Expected for all that we could price"),
    "compared_requests": pgettext_lazy("snippet", "Requests with both a charge and a price, summed below"),
    "capped": pgettext_lazy(
        "snippet", "The newest {listed} of the {requests} requests follow. The figures above cover all of them."
    ),
    "ask": pgettext_lazy("snippet", "Could you confirm what this request was charged, and at which rates?"),
    f"ask {causes.AGREES}": pgettext_lazy(
        "snippet",
        "This request was billed {billed}, within 1% of the {expected} that we expect; could you confirm its rates?",
    ),
    f"ask {causes.AS_UNCACHED}": pgettext_lazy(
        "snippet",
        "Why was this request billed {billed} rather than {expected}, as if its cached tokens were plain input?",
    ),
    f"ask {causes.OTHER_LIFETIME}": pgettext_lazy(
        "snippet",
        "Why was this request billed {billed} rather than {expected}, as if its cache write had another lifetime?",
    ),
    f"ask {causes.OTHER_TIER}": pgettext_lazy(
        "snippet", "Why was this request billed {billed} rather than {expected}, as if it ran in another price tier?"
    ),
    f"ask {causes.BELOW_TERMS}": pgettext_lazy(
        "snippet",
        "This request was billed {billed}, less than the {expected} that we expect; could you confirm its rates?",
    ),
    f"ask {causes.ABOVE_LIST}": pgettext_lazy(
        "snippet", "Why was this request billed {billed} rather than {expected}, at rates above the model's list price?"
    ),
    f"ask {causes.OTHER_MULTIPLIER}": pgettext_lazy(
        "snippet",
        "Why was this request billed {billed} rather than {expected}, at another multiplier than the agreed one?",
    ),
    f"ask {causes.HIGHER_COUNTS}": pgettext_lazy(
        "snippet",
        "Why was this request billed {billed} rather than {expected}, for more tokens than its response reported?",
    ),
    f"ask {causes.FAILED_CALL}": pgettext_lazy("snippet", "Why was this request billed {billed}, when it failed?"),
    f"ask {causes.CHARGED_TWICE}": pgettext_lazy(
        "snippet", "Why was this request billed more than once, {billed} in all rather than {expected}?"
    ),
    f"ask {causes.OTHER}": pgettext_lazy(
        "snippet", "Why was this request billed {billed}, when its usage comes to {expected} at the rates below?"
    ),
    f"ask {causes.UNPRICED}": pgettext_lazy(
        "snippet", "Could you show how the {billed} billed for this request was worked out?"
    ),
    "ask many": pgettext_lazy(
        "snippet", "Could you confirm what these {requests} requests were charged, and at which rates?"
    ),
    "ask many differing": pgettext_lazy(
        "snippet", "Why was {billed} billed for {compared} of our requests, when their usage comes to {expected}?"
    ),
    # For a relay's log and its audit.
    "quota": pgettext_lazy("snippet", "{amount} quota"),
    "unit": pgettext_lazy("snippet", "Unit"),
    "relay": pgettext_lazy("snippet", "At the price per call in your log on {day}"),
    "times": pgettext_lazy("snippet", "{rates} times the multiplier of {multiplier} in your log"),
    "real_difference": pgettext_lazy("snippet", "What the difference cost us"),
    "in log": pgettext_lazy("snippet", "In your log"),
    "logged": pgettext_lazy("snippet", "Time"),
    "tokens": pgettext_lazy("snippet", "Tokens"),
    "ratios": pgettext_lazy("snippet", "Ratios"),
    "multiplier": pgettext_lazy("snippet", "Terms"),
    "multiplier log": pgettext_lazy("snippet", "list price × {multiplier}, as your log states"),
    "multiplier operator": pgettext_lazy("snippet", "list price × {multiplier}, as agreed"),
    "multiplier inferred": pgettext_lazy("snippet", "list price × {multiplier}, which we inferred from the charges"),
    "ask audit": pgettext_lazy(
        "snippet",
        "In {month} we were charged {amount} more than we expect from your terms. Could you check the points"
        " below, and refund what was charged in error?",
    ),
    "ask audit unrecorded": pgettext_lazy(
        "snippet",
        "Your log for {month} has charges that we have no record of. Could you tell us where these calls came from?",
    ),
    "cases": pgettext_lazy("snippet", "From your log"),
    "largest cases": pgettext_lazy("snippet", "The {listed} largest, from your log"),
    "first case": pgettext_lazy("snippet", "The first of these, worked out. {arithmetic}"),
    "reported": pgettext_lazy("snippet", "The response reported: {counts}"),
    "against": pgettext_lazy("snippet", "expected {amount}"),
    "added": pgettext_lazy("snippet", "of which the rise added {amount}"),
    f"found {causes.AS_UNCACHED}": pgettext_lazy("snippet", "Cache reads were charged as plain input"),
    f"found {causes.OTHER_LIFETIME}": pgettext_lazy("snippet", "Cache writes were charged at a longer lifetime"),
    f"found {causes.OTHER_TIER}": pgettext_lazy("snippet", "Calls were charged in a dearer tier"),
    f"found {causes.ABOVE_LIST}": pgettext_lazy("snippet", "The model's rates are above its list price"),
    f"found {causes.OTHER_MULTIPLIER}": pgettext_lazy("snippet", "The multiplier is above the agreed one"),
    f"found {causes.HIGHER_COUNTS}": pgettext_lazy("snippet", "More tokens were charged than the responses reported"),
    f"found {causes.FAILED_CALL}": pgettext_lazy("snippet", "Failed calls were charged"),
    f"found {causes.CHARGED_TWICE}": pgettext_lazy("snippet", "Calls were charged more than once"),
    f"found {causes.OTHER}": pgettext_lazy("snippet", "The charges are above what the stated terms give"),
    f"found {MULTIPLIER_ROSE}": pgettext_lazy("snippet", "The multiplier rose from {before} to {after} on {day}"),
    f"found {UNRECORDED}": pgettext_lazy("snippet", "We have no record of these calls. Where did they come from?"),
    **{f"item {name}": item.label for name, item in ITEMS.items()},
}


def words_in(language: str) -> dict[str, str]:
    """Whatever language the page is in, since the biller may read another."""
    with override(_LOCALES[language]):
        return {key: str(text) for key, text in _WORDS.items()}
