from django.utils.translation import gettext_lazy as _

from dashboard.words.word import Text
from pricing import causes

CAUSES: dict[str, Text] = {
    causes.AGREES: _("Billed as computed"),
    causes.AS_UNCACHED: _("Cache reads charged as plain input"),
    causes.OTHER_LIFETIME: _("A write charged at the other lifetime"),
    causes.OTHER_TIER: _("A different tier"),
    causes.BELOW_TERMS: _("Below the relay's own terms"),
    causes.ABOVE_LIST: _("A model priced above list"),
    causes.OTHER_MULTIPLIER: _("Another multiplier than the agreed one"),
    causes.HIGHER_COUNTS: _("More tokens charged than the response reported"),
    causes.FAILED_CALL: _("A charge for a call that failed"),
    causes.CHARGED_TWICE: _("One call charged more than once"),
    causes.OTHER: _("A different rate, or unexplained"),
    causes.UNPRICED: _("Billed, with no price to compare"),
}


def cause_of_charge(cause: str, billed: int, cost: int) -> Text:
    """For one request, where it is known on which side of its cost the charge lies."""
    if cause != causes.OTHER:
        return CAUSES[cause]
    if billed > cost:
        return _("Billed above cost: a markup, or unexplained")
    return _("Billed below cost: a discount, or unexplained")
