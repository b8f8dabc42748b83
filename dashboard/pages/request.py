from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import words
from dashboard.access import stay_in_demo, visible_ids, visible_projects
from dashboard.queries.requests import entry_at
from dashboard.queries.sessions import turn_before
from dashboard.receipt import Receipt
from ingest.cache.prompts import compare


def request_page(request: HttpRequest, pk: int) -> HttpResponse:
    entry = entry_at(visible_ids(request), pk)
    if not entry:
        raise Http404("There is no such request.")
    project = next(project for project in visible_projects(request) if project.pk == entry.project_id)
    stay_in_demo(request, project)
    receipt = Receipt(entry)
    counts = {bucket: getattr(entry, bucket) or 0 for bucket in words.BUCKETS}
    previous = turn_before(entry) if entry.session_pk and entry.input else None
    context = {
        "entry": entry,
        "receipt": receipt,
        "project": project,
        "tags": list(entry.tag_values.items()),
        "counts": counts,
        "total_tokens": sum(counts.values()),
        "latency": None if entry.latency_ms is None else entry.latency_ms * 1000,
        "flags": [(name, words.FLAGS[name]) for name in receipt.flags],
        "cause": words.CAUSES.get(entry.cause),
        "verdict": words.VERDICTS.get(entry.verdict),
        "previous": previous,
        "gap": previous and entry.timestamp - previous.timestamp,
        "changed": previous and [change.part for change in compare(previous.fingerprint, entry.fingerprint).changes],
    }
    return render(request, "request.html", context)
