from typing import Any

from django import template
from django.http import HttpRequest

from dashboard.access import chosen_ids
from dashboard.filter_fields import time_text
from dashboard.queries.future import future_among
from dashboard.queries.selection import Selection

register = template.Library()


@register.inclusion_tag("parts/future.html", takes_context=True)
def future_notice(context: template.RequestContext) -> dict[str, Any]:
    """For a page that shows what was spent so far."""
    request: HttpRequest = context.request
    future = future_among(Selection(chosen_ids(request)))
    return {"future": future, "since": time_text(future.since) if future else ""}
