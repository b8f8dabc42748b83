from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext as _
from msgspec import Struct
from rest_framework.request import Request

from dashboard.api.base import ReadView, documented, reply
from dashboard.filters import Filters, selection_of
from dashboard.params import Checked, text_field
from dashboard.queries import names
from ingest.calls.event import MAX_NAME

MOST_VALUES = 20
_TAGS_SEARCHED = 10_000
_TEXT_DIMENSIONS = ("provider", "model", "user", "session_id")


class ValueSearch(Checked):
    dimension = text_field(
        "`provider`, `model`, `user`, `session_id` or `tag:NAME`; or `tag`, for names.", MAX_NAME + 4
    )
    containing = text_field("Part of the value, in any letter case.")

    def clean_dimension(self) -> str:
        name = self.cleaned_data["dimension"]
        if name in (*_TEXT_DIMENSIONS, "tag") or name.startswith("tag:"):
            return name
        raise forms.ValidationError(_("Choose one of {names} or tag:NAME.").format(names=", ".join(_TEXT_DIMENSIONS)))


class ValueList(Struct):
    results: list[str]


class ValuesView(ReadView):
    @documented("list_values", ValueList, ValueSearch, Filters)
    def get(self, request: Request) -> HttpResponse:
        """Up to 20 values that the matching requests have, the dearest first. The filter bar suggests these."""
        given, selection = ValueSearch(request.GET).checked(), selection_of(request)
        dimension, text = given["dimension"], given["containing"]
        if dimension == "tag":
            tags = names.tag_names(selection, _TAGS_SEARCHED)
            found = [name for name in tags if text.lower() in name.lower()][:MOST_VALUES]
        else:
            found = names.values_of(selection, dimension, text, MOST_VALUES)
        return reply(ValueList(found))
