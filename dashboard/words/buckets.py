from django.utils.translation import gettext_lazy as _

BUCKETS = {
    "uncached_input": _("Uncached input"),
    "cache_read": _("Cache read"),
    "cache_write": _("Cache write"),
    "output": _("Output"),
}
