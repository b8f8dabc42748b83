"""Django's messages that its own Chinese catalog lacks. Marking them here puts them in ours."""

from django.utils.translation import ngettext_lazy

ngettext_lazy(
    "This password is too short. It must contain at least %d character.",
    "This password is too short. It must contain at least %d characters.",
)
