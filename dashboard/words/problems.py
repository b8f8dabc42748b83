"""What each problem with a prompt cache is called, and how to fix it."""

from typing import NamedTuple

from django.utils.functional import lazy
from django.utils.translation import gettext_lazy as _

from dashboard.formatting import sentences
from dashboard.words.verdicts import VERDICTS
from dashboard.words.word import Text


class Problem(NamedTuple):
    name: str  # as the API gives it; variants of one problem share it
    title: Text
    fix: Text  # may hold {one_hour} and {one_in}
    example: str = ""  # a table of dashboard/cache_examples.toml
    normal: bool = False  # it is how the provider works, so it needs no attention


def _logged(verdict: str, title: Text, example: str = "", *, normal: bool = False) -> Problem:
    word = VERDICTS[verdict]
    return Problem(verdict, title, lazy(sentences, str)(word.meaning, word.advice), example, normal)


_STRIPPED = _("The cache fields are being stripped")
_IDLE = _("Idle gaps outlast the prompt cache")
_STUCK = _("Only the start of a growing prompt is read")
_UNCHANGED = _("Turns miss although the prompt is unchanged")
_NEVER_CACHED = _("A repeated start is never cached")

PROBLEMS = {
    "stripped": Problem(
        "stripped",
        _STRIPPED,
        _(
            "This model has a prompt cache, but the usage does not mention it, so you cannot tell whether you get the "
            "discount. Record the provider's whole usage object, and not only its input and output counts."
        ),
        "whole_usage",
    ),
    "stripped_by_relay": Problem(
        "stripped",
        _STRIPPED,
        _(
            "This model has a prompt cache, but the usage does not mention it, so you cannot tell whether you get the "
            "discount. Ask the relay to pass the provider's usage through, or call the provider directly."
        ),
        "whole_usage",
    ),
    "stripped_from_streams": Problem(
        "stripped",
        _("The cache fields are being stripped from streams"),
        _(
            "Calls that are not streamed report the prompt cache, and streamed ones do not, so you cannot tell whether "
            "they get the discount. Check that the stream's usage arrives whole, through any SDK or gateway on the way."
        ),
        "stream_usage",
    ),
    "unreported_by_bedrock": Problem(
        "stripped",
        _("Bedrock reports no prompt cache for these calls"),
        _(
            "Bedrock can leave the cache fields out when a call has no cachePoint, so send one with every call. If you "
            "already do, check that the whole usage object is recorded."
        ),
        "mark_history",
    ),
    "no_markers": Problem(
        "no_markers",
        _("Cache markers are not being sent"),
        _(
            "Long prompts are neither written to the prompt cache nor read from it. This model caches only up to a "
            "marker, so send one with every call. If you already do, something on the way is dropping it."
        ),
        "mark_history",
    ),
    "never_marked": Problem(
        "never_cached",
        _NEVER_CACHED,
        _(
            "Calls that follow each other closely seem to begin with the same long text, and pay for it in full each "
            "time. Put a cache marker at the end of that text."
        ),
        "mark_start",
    ),
    "never_cached": Problem(
        "never_cached",
        _NEVER_CACHED,
        _(
            "Calls that follow each other closely begin with the same system prompt and tools, and none reads them "
            "from the cache. Help such calls to reach the same server."
        ),
        "same_server",
    ),
    "prefix": Problem(
        "prefix",
        _("The prefix keeps changing"),
        _(
            "Keep the system prompt and tools identical from turn to turn, in the same order. Move timestamps, ids and "
            "retrieved text to the end of the prompt. A session's page says which part changed."
        ),
        "steady_start",
    ),
    "never_read": Problem(
        "prefix",
        _("The prefix seems to change on every turn"),
        _(
            "Hardly any turn reads the prompt cache. Look for a timestamp or an id near the start of the prompt, and "
            "move it to the end. With the Python client's fingerprints, a session's page says which part changed."
        ),
        "steady_start",
    ),
    "stuck": Problem(
        "stuck",
        _STUCK,
        _(
            "Each turn reads the same few tokens, and pays in full for the history after them. Something there differs "
            "on every turn, so send earlier messages back exactly as they were and add new text only at the end."
        ),
        "append_only",
    ),
    "stuck_marker": Problem(
        "stuck",
        _STUCK,
        _(
            "Each turn reads the same few tokens, and pays in full for the history after them. Mark the last message "
            "as well as the system prompt, and send earlier messages back exactly as they were."
        ),
        "mark_history",
    ),
    "idle_under_an_hour": Problem(
        "idle",
        _IDLE,
        _(
            "Sessions pause for longer than a write lives, and pay for the whole prompt again. Use a longer lifetime: "
            "given the gaps seen, writing for 1 h would have saved {one_hour}."
        ),
        "one_hour",
    ),
    "idle_not_worth_an_hour": Problem(
        "idle",
        _IDLE,
        _(
            "Sessions pause, and pay for the whole prompt again. The pauses are too long or too rare for 1 h writes, "
            "which would have cost {one_hour} more. Keep the lifetime, and shorten a session before it pauses."
        ),
        "shorten",
    ),
    "idle_in_memory": Problem(
        "idle",
        _IDLE,
        _(
            "Sessions pause for longer than a prompt stays in memory, and pay for all of it again. Ask for extended "
            "retention if the model offers it, which typically covers a pause of half an hour."
        ),
        "retention",
    ),
    "idle": Problem(
        "idle",
        _IDLE,
        _(
            "Sessions pause for longer than the cache lasts, and pay for the whole prompt again. Shorten a session "
            "before it pauses, or start a new one afterwards."
        ),
        "shorten",
    ),
    "pool": Problem(
        "pool",
        _("Turns seem to land on different accounts"),
        _(
            "Many turns miss among turns that hit, which is how a relay's account pool with no stickiness looks. "
            "Ask the relay to keep a session on one account, and send it something to recognise the session by."
        ),
        "same_server",
    ),
    "erratic": Problem(
        "erratic",
        _("Some turns miss for no visible reason"),
        _(
            "Nothing that was sent shows why. The Python client's fingerprints tell whether the prompt changed, and "
            "some providers say why a call missed if you ask."
        ),
        "ask_why",
    ),
    "unchanged": Problem(
        "erratic",
        _UNCHANGED,
        _(
            "The fingerprints show no change, so the miss was at the provider. Check that a session's calls use one "
            "account and region, and send the provider the ids of a few of these requests."
        ),
        "ask_why",
    ),
    "unchanged_at_relay": Problem(
        "erratic",
        _UNCHANGED,
        _(
            "The fingerprints show no change, so the miss was at the relay or behind it. Ask the relay whether it adds "
            "to prompts or moves a session between accounts, and send it the ids of a few of these requests."
        ),
        "same_server",
    ),
    "dropped": Problem(
        "dropped",
        _("A turn is dropped now and then, which is normal"),
        _(
            "This cache is best effort. About 1 turn in {one_in} misses here with no known cause, and up to 1 in 5 is "
            "normal for such a cache. Keeping a session on one server can make it rarer."
        ),
        "same_server",
        normal=True,
    ),
    "rerouted": Problem(
        "rerouted",
        _("Sessions move between backends"),
        _("Each backend has its own prompt cache. Pin a session to one provider in the router's settings."),
        "pin_backend",
    ),
    "wasted_writes": Problem(
        "wasted_writes",
        _("Text that is never read again is being written"),
        _(
            "Only a fixed start is reused. Move the cache marker to the end of that start, so the rest costs the plain "
            "rate."
        ),
        "mark_start",
    ),
    "unread_writes": Problem(
        "unread_writes",
        _("Writes are paid for and never read"),
        _(
            "A write costs more than plain input, and no later call reads these. Put the marker at the end of the part "
            "that is the same in every call. If there is none, or calls are further apart than a write lives, drop it."
        ),
        "mark_start",
    ),
    "parallel": Problem(
        "parallel",
        _("Parallel calls each pay for the same prompt"),
        _(
            "A prompt can be read only once the call that caches it has begun to answer. Send one call first, and the "
            "others after it."
        ),
        "one_first",
    ),
    "billed_as_uncached": Problem(
        "billed_as_uncached",
        _("Cache reads are billed as plain input"),
        _(
            "These requests read the prompt cache, and were charged as if they had not. Billing has the evidence to "
            "send to the biller."
        ),
    ),
    "resumed": _logged("resumed", _("Resumed sessions pay for their history again"), "shorten"),
    "tools_loaded": _logged("tools_loaded", _("Tools are loaded in the middle of sessions"), "tools_first"),
    "setting_changed": _logged("setting_changed", _("Settings change in the middle of sessions"), "settings_first"),
    "history_trimmed": _logged("history_trimmed", _("Trimming the history breaks the cache"), "trim_seldom"),
    "past_lookback": _logged("past_lookback", _("Turns add more than the cache looks back over"), "two_markers"),
    "reasoning_dropped": _logged("reasoning_dropped", _("New messages drop earlier reasoning"), normal=True),
}
