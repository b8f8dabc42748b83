"""For the pages that list or sum requests."""

from django import template
from django.http import HttpRequest
from django.template import RequestContext
from django.template.loader import render_to_string

from dashboard.access import chosen_projects
from dashboard.templatetags.filter_bar import Bar
from ingest.cache.verdicts import is_upper_bound, known_loss
from ingest.calls.entry import Entry

register = template.Library()
register.filter("cursor", lambda place: str(place))  # `querystring` would repeat a parameter for each half


@register.simple_tag(takes_context=True)
def narrowed_to(context: RequestContext, dimension: str, value: str) -> str:
    """The same list, with only that value of the dimension."""
    filters = context["filters"]
    return Bar(context.request, filters).url(filters.narrowed({dimension: value}))


@register.filter
def subscribed_project_names(request: HttpRequest) -> list[str]:
    return [project.name for project in chosen_projects(request) if project.subscription]


@register.filter
def loss_of(entry: Entry) -> str:
    """Blank for a request with no session, which was not judged."""
    if not entry.verdict:
        return ""
    amount = {"money": known_loss(entry), "up_to": entry.lost and is_upper_bound(entry)}
    return render_to_string("parts/amount.html", amount)
