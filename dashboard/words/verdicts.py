from django.utils.translation import gettext_lazy as _

from dashboard.words.word import Word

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
