"""The probe's words: its plan, a row for each call, and what they show."""

import math
import textwrap

from .calls import Call
from .findings import Finding, Verdict
from .models import HIGHEST_MINIMUM
from .protocols import MAX_OUTPUT, NAMES, Target
from .run import CALLS, EXTRA_CALLS

ASSUMED_PRICE = 5.0  # USD a million input tokens
# Usual multiples of the input price
WRITE_RATE, READ_RATE, OUTPUT_RATE = 1.25, 0.1, 8
TOKENS_PER_WORD = 1.1
MOST_TOKENS_PER_WORD = 1.5
HEADING = f"{'Call':>4}  {'Reply':<8} {'Input':>7} {'Read':>7} {'Written':>7} {'Time':>7}  Request id"

_WORDS = {
    Verdict.WORKS: ("The cache works", "The start was read from the cache."),
    Verdict.NO_USAGE: ("Usage is missing", "The replies count no input, so you could not check what you are charged."),
    Verdict.FIELDS_STRIPPED: (
        "The cache fields are stripped",
        "The replies leave out their cache counts, or set them to 0 beside an input far below what was sent. "
        "The cache may work, but you could not check that you get its discount.",
    ),
    Verdict.MARKERS_DROPPED: (
        "The cache markers are dropped",
        "The start was marked for the cache and is long enough, yet all of it is reported as plain input. "
        "Expect to pay the full price for every turn.",
    ),
    Verdict.NOT_CACHED: (
        "Nothing is cached",
        "The start was sent again and again, and is reported as plain input each time. "
        "The usage does not show whether the relay or the model is the cause.",
    ),
    Verdict.PARTLY_CACHED: (
        "Much of the input is counted as not read from the cache",
        "The replies report some use of a cache, but also most of the start's length as not read. "
        "The relay may cache only a prompt of its own, or count cached tokens twice.",
    ),
    Verdict.NEVER_READ: (
        "The cache is written but never read",
        "Each call wrote the same start again, which costs more than no cache. "
        "Either each lands on a different account, or the relay changes the prompt.",
    ),
    Verdict.DIFFERENT_ACCOUNTS: (
        "Calls land on different accounts",
        "These calls missed a start that had just been sent, so they reached a separate cache: another account's, "
        "or another server's. Expect a conversation to pay for its history again at each switch.",
    ),
    Verdict.EXTRA_INPUT: (
        "More input is counted than was sent",
        "It is over twice the length of the prompt. The relay adds a prompt of its own, or inflates its counts.",
    ),
    Verdict.FAILED: ("Calls failed", "They show nothing about the cache. Each row above has the reason."),
    Verdict.TOO_SHORT: (
        "No verdict: the prompt may be under the model's minimum",
        f"Nothing was cached, but some models cache only from {HIGHEST_MINIMUM:,} tokens. Run with a larger --tokens.",
    ),
    Verdict.NOT_REPORTED: (
        "No verdict: the replies have no cache fields",
        "The relay may strip them, or this model may have no cache, or report it only on a hit.",
    ),
    Verdict.IMPOSSIBLE_READ: (
        "No verdict: a new start is reported as read from the cache",
        "No cache could have held it. The relay makes up its cache counts, or sent the call twice.",
    ),
    Verdict.TOO_FEW: ("No verdict: too few calls have cache counts", "Run it again."),
}


def plan(target: Target, words: int, price: float | None) -> str:
    dollars = (price or ASSUMED_PRICE) / 1_000_000
    usual = words * TOKENS_PER_WORD * (WRITE_RATE + (CALLS - 1) * READ_RATE)
    most = (CALLS + EXTRA_CALLS) * (words * MOST_TOKENS_PER_WORD * WRITE_RATE + MAX_OUTPUT * OUTPUT_RATE)
    whose = "the price that you gave" if price else "which is a guess. Give the relay's price with --price"
    lines = [
        f"Probing {target.model} at {target.url.partition('?')[0]} ({NAMES[target.protocol]}).",
        f"It makes {CALLS} calls, {EXTRA_CALLS} more if in doubt, "
        f"each of about {words:,} tokens in and up to {MAX_OUTPUT} out.",
        f"Cost: about {_money(usual * dollars)} if the cache works, and up to {_money(most * dollars)} if not.",
        f"That is at ${price or ASSUMED_PRICE:g} a million input tokens, {whose}.",
    ]
    return "\n".join(map(_wrapped, lines))


def row(call: Call) -> str:
    start = f"{call.number:>4}  {'streamed' if call.streamed else 'whole':<8}"
    remarks = [call.request_id, call.account and f"account {call.account}"]
    if call.opens_start and call.number > 1:
        remarks.append("(a new start)")
    if call.error:
        middle = f"failed: {call.error}"
    else:
        counts = (call.usage.input, call.usage.read, call.usage.written) if call.usage else (None,) * 3
        middle = " ".join(f"{'absent' if count is None else f'{count:,}':>7}" for count in counts)
        middle += f" {call.seconds:>5.1f} s"
    return "  ".join([f"{start} {middle}", *filter(None, remarks)])


def conclusion(findings: list[Finding], calls: list[Call]) -> str:
    """Faults come first."""
    paragraphs = []
    for finding in sorted(findings, key=lambda finding: not finding.verdict.is_fault):
        headline, meaning = _WORDS[finding.verdict]
        paragraphs.append(f"{headline} ({_which(finding.calls, calls)}).\n{_wrapped(meaning, indent='  ')}")
    if models := sorted({call.model for call in calls if call.model}):
        paragraphs.append(f"The replies name the model {', '.join(models)}.")
    return "\n\n".join(paragraphs)


def _which(numbers: list[int], calls: list[Call]) -> str:
    if len(numbers) == 1:
        return f"call {numbers[0]}"
    if len(numbers) == len(calls):
        return "every call"
    listed = ", ".join(map(str, numbers))
    if numbers == [call.number for call in calls if call.streamed]:
        return f"only in streams: calls {listed}"
    if numbers == [call.number for call in calls if not call.streamed]:
        return f"only outside streams: calls {listed}"
    return f"calls {listed}"


def _money(dollars: float) -> str:
    return f"${math.ceil(dollars * 100) / 100:,.2f}"


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.indent(textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False), indent)
