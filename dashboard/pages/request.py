from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse

from dashboard import currency, words
from dashboard.access import stay_in_demo, visible_ids, visible_projects
from dashboard.periods import local
from dashboard.queries.ids import entry_at
from dashboard.queries.turns import turns_before
from dashboard.receipt import Receipt
from dashboard.words.prompts import prompt_summary
from ingest.cache.verdicts import is_upper_bound


def request_page(request: HttpRequest, pk: int) -> HttpResponse:
    entry = entry_at(visible_ids(request), pk)
    if not entry:
        raise Http404("There is no such request.")
    project = next(project for project in visible_projects(request) if project.pk == entry.project_id)
    stay_in_demo(request, project)
    currency.use_rate_of(local(entry.timestamp).date())
    receipt = Receipt(entry)
    counts = {bucket: getattr(entry, bucket) or 0 for bucket in words.BUCKETS}
    previous = turns_before([entry]).get(entry.id)
    context = {
        "entry": entry,
        "list_url": _list_url(request, entry.id),
        "receipt": receipt,
        "project": project,
        "tags": list(entry.tag_values.items()),
        "counts": counts,
        "total_tokens": sum(counts.values()),
        "latency": None if entry.latency_ms is None else entry.latency_ms * 1000,
        "flags": [(name, words.FLAGS[name]) for name in receipt.flags],
        "cause": words.CAUSES.get(entry.cause),
        "verdict": words.VERDICTS.get(entry.verdict),
        "lost_is_upper_bound": is_upper_bound(entry),
        "previous": previous,
        "gap": previous and previous.gap,
        "prompt": previous and prompt_summary(previous.prompt, entry.verdict),
    }
    return render(request, "request.html", context)


def _list_url(request: HttpRequest, pk: int) -> str | None:
    """The list that the request was opened from, at its row. `back` is only ever a query string, never an address."""
    if "back" not in request.GET:
        return None
    return reverse("logs", query=QueryDict(request.GET["back"]), fragment=f"r{pk}")
