from django.utils.translation import gettext_lazy as _

from dashboard.words.word import Word

VERDICTS = {
    "hit": Word(_("Hit"), "good", _("It read at least 90% of what the turn before left in the prompt cache.")),
    "cold_start": Word(
        _("Cold start"),
        "plain",
        _("It is the first turn of its lane, or the first after a compaction, so it is exempt."),
    ),
    "first_write": Word(_("First write"), "plain", _("Nothing was cached before it, so it had nothing to read.")),
    "partial": Word(_("Partial"), "warn", _("It reused a fixed start of the prompt, and the rest was new.")),
    "new_prompt": Word(_("New prompt"), "warn", _("It read nothing, and its prompt does not repeat the one before.")),
    "parallel": Word(
        _("Parallel"),
        "plain",
        _("The turn before was still running, so its write was not ready."),
        _("Let one call start to answer before you send the others."),
    ),
    "too_short": Word(_("Too short"), "plain", _("The prompt is shorter than the model will cache.")),
    "not_cached": Word(
        _("Not cached"),
        "warn",
        _("Prompt caching is off, or its marker was dropped on the way."),
        _("Send a cache marker with every call."),
    ),
    "not_reported": Word(
        _("Not reported"),
        "warn",
        _("The usage has no cache fields: the model has no prompt cache, or they were stripped on the way."),
    ),
    "stuck": Word(
        _("Stuck"),
        "bad",
        _("The prompt keeps growing, but each turn reads only the same start."),
        _("Cache the history too, and send earlier messages back unchanged."),
    ),
    "prefix_changed": Word(
        _("Prefix changed"),
        "bad",
        _("The start of the prompt changed since the turn before."),
        _("Move whatever varies to the end of the prompt."),
    ),
    "expired": Word(_("Expired"), "bad", _("The session was idle for longer than the prompt cache lives.")),
    "resumed": Word(
        _("Resumed"),
        "bad",
        _("The agent was started again, and built its prompt anew."),
        _("Leave the agent running, or compact a long session before you quit it."),
    ),
    "tools_loaded": Word(
        _("Tools loaded"),
        "bad",
        _("The agent loaded more tools, and tools come first in a prompt."),
        _("Connect the tools that you need when the session starts."),
    ),
    "setting_changed": Word(
        _("Setting changed"),
        "bad",
        _("A setting that is part of the prompt changed, such as the effort, the mode or the tier."),
        _("Choose these when the session starts, or just after a compaction."),
    ),
    "history_trimmed": Word(
        _("History trimmed"),
        "bad",
        _("Earlier messages were cut or rolled back, so all that follows the cut was new to the cache."),
        _("Trim seldom and by a lot, so that each cut pays for itself."),
    ),
    "past_lookback": Word(
        _("Past the lookback"),
        "bad",
        _("Over 20 content blocks were added at once, and the cache looks back no further from a marker."),
        _("Make fewer tool calls at once, or keep a marker where the turn before had one."),
    ),
    "reasoning_dropped": Word(
        _("Reasoning dropped"),
        "bad",
        _("A new user message made the provider drop earlier reasoning, so the prompt differs from there on."),
        _("This is how the model works. Fewer and fuller messages make it rarer."),
    ),
    "rerouted": Word(
        _("Rerouted"),
        "bad",
        _("It went to another provider or backend than the turn before."),
        _("Keep each session on one backend."),
    ),
    "missed": Word(_("Missed"), "bad", _("It read less than it should have, and nothing that was sent shows why.")),
    "no_input": Word(_("No input"), "plain", _("It is not a turn: the call failed, or a gateway answered it.")),
}
