from django.utils.translation import gettext_lazy as _

from dashboard.words.word import Text
from pricing import causes

CAUSES: dict[str, Text] = {
    causes.AGREES: _("Billed as computed"),
    causes.AS_UNCACHED: _("Cache reads charged as plain input"),
    causes.OTHER_LIFETIME: _("A write charged at the other lifetime"),
    causes.OTHER_TIER: _("A different tier"),
    causes.OTHER: _("A markup, or unexplained"),
    causes.UNPRICED: _("Billed, with no price to compare"),
}
