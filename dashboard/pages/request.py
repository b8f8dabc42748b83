from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import words
from dashboard.access import stay_in_demo, visible_ids, visible_projects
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
    receipt = Receipt(entry)
    counts = {bucket: getattr(entry, bucket) or 0 for bucket in words.BUCKETS}
    previous = turns_before([entry]).get(entry.id)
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
        "lost_is_upper_bound": is_upper_bound(entry),
        "previous": previous,
        "gap": previous and previous.gap,
        "prompt": previous and prompt_summary(previous.prompt, entry.verdict),
    }
    return render(request, "request.html", context)
