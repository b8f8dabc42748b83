from django import template
from django.utils.translation import gettext_lazy as _

from dashboard.words.word import Text
from ingest.models import Key

register = template.Library()

# Tokenbook names the keys that it makes in English. A name that a user gave is never translated.
_OWN_NAMES = {"First key": _("First key"), "From the Connect page": _("From the Connect page")}


@register.filter
def key_name(key: Key) -> Text:
    return _OWN_NAMES.get(key.name, key.name)
