from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse

from dashboard import currency, words
from dashboard.access import stay_in_demo, visible_ids, visible_projects
from dashboard.periods import local
from dashboard.queries.ids import entry_at
from dashboard.queries.turns import turns_before
from dashboard.receipt import Receipt
from dashboard.words.causes import cause_of_charge
from dashboard.words.flags import BILLED_BELOW_COST, BILLED_WITHOUT_PRICE, BILLED_WITHOUT_USAGE, NO_MODEL
from dashboard.words.prompts import prompt_summary
from ingest.cache.verdicts import is_upper_bound
from ingest.calls.entry import Entry


def request_page(request: HttpRequest, pk: int) -> HttpResponse:
    entry = entry_at(visible_ids(request), pk)
    if not entry:
        raise Http404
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
        "flags": [(name, _flag_word(name, receipt)) for name in receipt.flags],
        "cause": _cause(entry),
        "status": words.STATUSES[entry.status],
        "cards": [(card, words.TIERS.get(card.service_tier, card.service_tier)) for card in receipt.cards],
        "verdict": words.VERDICTS.get(entry.verdict),
        "lost_is_upper_bound": is_upper_bound(entry),
        "previous": previous,
        "gap": previous and previous.gap,
        "prompt": previous and prompt_summary(previous.prompt, entry.verdict),
    }
    return render(request, "request.html", context)


def _flag_word(name: str, receipt: Receipt) -> words.Word:
    is_billed = receipt.entry.billed_cost is not None
    match name:
        case "unpriced" if not receipt.entry.model:
            return NO_MODEL
        case "unpriced" if is_billed:
            return BILLED_WITHOUT_PRICE
        case "no_usage" if is_billed:
            return BILLED_WITHOUT_USAGE
        case "incomplete" if is_billed:
            return words.FLAGS[name]._replace(advice="")  # which is to learn the charge
        case "billed_differs" if (receipt.overcharge or 0) < 0:
            return BILLED_BELOW_COST
    return words.FLAGS[name]


def _cause(entry: Entry) -> words.Text:
    if entry.cost is None or entry.billed_cost is None:
        return ""
    return cause_of_charge(entry.cause, entry.billed_cost, entry.cost)


def _list_url(request: HttpRequest, pk: int) -> str | None:
    """The list that the request was opened from, at its row. `back` is only ever a query string, never an address."""
    if "back" not in request.GET:
        return None
    return reverse("logs", query=QueryDict(request.GET["back"]), fragment=f"r{pk}")
