"""Says where a prompt changed since the turn before."""

from django.utils.translation import gettext as _
from msgspec.structs import asdict

from ingest.cache.prompts import Change, Comparison


def prompt_summary(comparison: Comparison, verdict: str) -> str:
    if comparison.changes:
        parts, *others = map(_phrase, comparison.changes)
        for other in others:
            parts = _("{one}; {other}").format(one=parts, other=other)
        return _("Changed: {parts}.").format(parts=parts)
    if not comparison.compared:
        return ""
    if not comparison.unchanged:
        return _("No change was found, but the fingerprints do not cover the whole prompt.")
    if verdict in ("missed", "rerouted"):  # the other verdicts name a cause of their own, such as a pause
        return _("Nothing changed, so it was the provider or relay.")
    return _("Nothing changed in the prompt.")


def _phrase(change: Change) -> str:
    if change.part == "tools":
        return _tools(change)
    if change.part == "history" and change.count is not None:
        return _history(change)
    names = {
        "system": _("the system prompt"),
        "settings": _("a setting, such as thinking, tool choice or output format"),
        "first_message": _("the first message"),
    }
    return names.get(change.part, change.part)


def _tools(change: Change) -> str:
    if change.kind == "reordered":
        return _("the tools, reordered")
    if change.count != change.count_before:
        return _("the tools, from {count_before:,} to {count:,}").format(**asdict(change))
    return _("the tools")


def _history(change: Change) -> str:
    if not (change.earliest and change.latest):
        return _("the history, cut from {count_before:,} messages to {count:,}").format(**asdict(change))
    if change.kind == "last_message":
        phrase = _("the history, around message {middle:,} of {count:,} (the last of the turn before)")
    elif change.earliest == change.latest:
        phrase = _("the history, around message {middle:,} of {count:,}")
    else:
        phrase = _("the history, around message {middle:,} of {count:,} (between {earliest:,} and {latest:,})")
    return phrase.format(middle=(change.earliest + change.latest) // 2, **asdict(change))
