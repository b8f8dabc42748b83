from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.access import chosen_ids
from dashboard.pages.billing.reconcile import chosen_month, months_around
from dashboard.queries.relays.audit import audit
from dashboard.queries.relays.findings import LONGEST_PAUSE_HOURS
from dashboard.snippets.style import audit_snippet

_SHOWN_CASES = 10


def audit_page(request: HttpRequest) -> HttpResponse:
    month, provider = chosen_month(request), request.GET.get("provider", "")
    if not provider.isprintable():
        raise Http404
    if not provider:
        return redirect("billing")
    found = audit(chosen_ids(request), month, provider)
    snippet = audit_snippet(request, found) if found.all_findings else None
    if snippet and "download" in request.GET:
        return snippet.download()
    context = months_around(month) | {
        "audit": found,
        "findings": [(finding, finding.largest(_SHOWN_CASES)) for finding in found.all_findings],
        "snippet": snippet,
        "hours": LONGEST_PAUSE_HOURS,
    }
    return render(request, "billing/relay.html", context)
