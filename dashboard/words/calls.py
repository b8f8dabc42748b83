"""How a call ended, and the tier that served it."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

STATUSES = {"ok": _("OK"), "error": _("Error"), "incomplete": _("Incomplete")}
TIERS = {
    "standard": pgettext_lazy("service tier", "Standard"),
    "batch": pgettext_lazy("service tier", "Batch"),
    "flex": pgettext_lazy("service tier", "Flex"),
    "priority": pgettext_lazy("service tier", "Priority"),
    "fast": pgettext_lazy("service tier", "Fast"),
    "ultrafast": pgettext_lazy("service tier", "Ultrafast"),
}
