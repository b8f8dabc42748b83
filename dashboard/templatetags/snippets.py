from typing import Any

from django import template
from django.template import RequestContext

from dashboard.snippets.evidence import of_request
from dashboard.snippets.style import snippet_for
from ingest.calls.entry import Entry

register = template.Library()


@register.inclusion_tag("billing/snippet_card.html", takes_context=True)
def snippet_card(context: RequestContext, entry: Entry) -> dict[str, Any]:
    return {"request": context.request, "snippet": snippet_for(context.request, of_request(entry)), "pick": entry.id}
