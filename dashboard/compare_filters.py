"""The query string of Compare, for its page and its route."""

from django.http import HttpRequest
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.filters import Filters
from dashboard.params import one_of, text_field
from dashboard.queries.compare.ranking import SORTS, Comparison, compare

_MODEL_FILTERS = ("model", "same_model")


class CompareFilters(Filters):
    model = text_field("Any spelling of the model. By default, the one that has the most providers.")
    sort = one_of({name: name for name in SORTS}, "The figure to rank by; `per_million` by default.")

    def comparison(self, projects: tuple[int, ...]) -> Comparison:
        given = self.checked()
        others = self.data.copy()
        for name in _MODEL_FILTERS:
            others.pop(name, None)
        model = given["model"].strip() or given["same_model"].strip()
        return compare(Filters(others).selection(projects), model, given["sort"] or SORTS[0])


def comparison_of(request: HttpRequest | Request) -> Comparison:
    return CompareFilters(request.GET).comparison(chosen_ids(request))
