from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from dashboard import charts
from dashboard.access import chosen_ids, shows_demo, staff_only
from dashboard.params import PeriodForm
from dashboard.periods import Period
from dashboard.queries import months
from dashboard.queries.overview import overview
from ingest.models import Job
from ingest.runtime import jobs
from ingest.sources import demo


def _change(now: float | None, before: float | None, *, points: bool = False) -> str:
    if now is None or before is None or (before <= 0 and not points):
        return ""
    change = now - before if points else now / before - 1
    size = f"{abs(change) * 100:.1f} points" if points else f"{abs(change):,.0%}"
    return "no change" if abs(change) < 0.0005 else f"{'▲' if change > 0 else '▼'} {size}"


def _filling_demo() -> Job | None:
    return Job.objects.filter(kind=Job.Kind.FILL_DEMO, state__in=[Job.State.WAITING, Job.State.RUNNING]).first()


def overview_page(request: HttpRequest) -> HttpResponse:
    projects = chosen_ids(request)
    if shows_demo(request) and (job := _filling_demo()):
        response = render(request, "demo.html", {"job": job})
        response["Refresh"] = "1"
        return response
    if not (active := months.active_days(projects)):
        return render(request, "welcome.html")
    found = overview(projects, PeriodForm(request.GET).period())
    now, before = found.totals, found.previous
    changes = {
        name: _change(getattr(now, name), getattr(before, name)) for name in ("spend", "requests", "saved", "lost")
    }
    context = {
        "overview": found,
        "period": found.period,
        "totals": now,
        "previous": before,
        "changes": changes | {"hit_rate": _change(now.hit_rate, before.hit_rate, points=True)},
        "latest": Period.month(active.last),
        "this_month": Period.this_month(),
        "spend_chart": charts.daily_spend(found),
        "rate_chart": charts.hit_rates(found),
    }
    return render(request, "overview.html", context)


@require_POST
@staff_only
def start_demo(request: HttpRequest) -> HttpResponse:
    try:
        project = demo.project()
    except jobs.JobError as error:
        messages.error(request, str(error))
        return redirect("settings")
    jobs.enqueue(Job.Kind.FILL_DEMO, request.user)
    return redirect(reverse("overview", query={"project": project.name}))
