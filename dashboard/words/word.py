from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise as Text
else:
    Text = str  # that name exists only in Django's type stubs


__all__ = ["Text", "Word"]


class Word(NamedTuple):
    label: Text
    tone: str  # the badge's CSS class: good, plain, warn or bad
    meaning: Text
    advice: Text = ""
