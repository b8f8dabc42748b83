from typing import Any

from django import template
from django.template import RequestContext

from dashboard.periods import Period, local
from dashboard.queries.relays.charges import charge_of
from dashboard.snippets.evidence import of_request
from dashboard.snippets.relay_rows import QuotedRow
from dashboard.snippets.style import snippet_for
from ingest.calls.entry import Entry
from pricing.items import ITEMS

register = template.Library()


@register.inclusion_tag("billing/snippet_card.html", takes_context=True)
def snippet_card(context: RequestContext, entry: Entry) -> dict[str, Any]:
    return {"request": context.request, "snippet": snippet_for(context.request, of_request(entry)), "pick": entry.id}


@register.inclusion_tag("billing/relay_row.html", takes_context=True)
def relay_row_card(context: RequestContext, entry: Entry) -> dict[str, Any]:
    """Nothing, unless a relay's log has the request."""
    if not (charge := charge_of(entry)):
        return {}
    row = QuotedRow.of(charge.row, abs(charge.amount))
    return {
        "request": context.request,
        "entry": entry,
        "month": Period.month(local(entry.timestamp).date()),
        "row": row,
        "counts": [(ITEMS[item].label, count) for item, count in row.tokens.items()],
        "terms": row.terms.items(),
        "is_refund": charge.amount < 0,
        "is_recorded": charge.is_recorded,
    }
