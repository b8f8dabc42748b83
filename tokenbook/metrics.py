"""Prometheus metrics. Their figures are read from the database, so every web process gives the same."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import OperationalError
from django.db.models import Count, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_GET
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from ingest.api.keys import Grant, KeyAuthentication, bearer_secret
from ingest.columns.stores import store
from ingest.intake import inbox
from ingest.models import DailyRollup, FailedEvent, Key, Project
from pricing.money import to_usd

_BUCKETS = ("uncached_input", "cache_read", "cache_write", "output")
_COUNTS = {"requests": "Requests recorded", "unpriced_requests": "Requests whose cost is unknown"}
_MONEY = {
    "spend": "Billed cost where it is known, else cost",
    "cost": "Cost at list or operator prices",
    "saved": "Saved by the prompt cache",
    "lost": "Lost to prompt cache misses",
}
_SERIES = ["project", "provider", "model"]


class Figures(Collector):
    """All are gauges, since a repricing or a late report can lower a total."""

    def __init__(self, projects: QuerySet[Project]) -> None:
        self.names = dict(projects.values_list("pk", "name"))

    def collect(self) -> Iterator[Metric]:
        yield from self._work()
        yield from self._totals()
        if store().is_shared:
            yield GaugeMetricFamily("tokenbook_clickhouse_up", "This host can reach it", int(not store().is_away()))

    def _work(self) -> Iterator[Metric]:
        events = GaugeMetricFamily("tokenbook_backlog_events", "Accepted, not yet recorded", labels=["project"])
        age = GaugeMetricFamily("tokenbook_backlog_age_seconds", "The wait of the oldest", labels=["project"])
        failed = GaugeMetricFamily("tokenbook_set_aside_events", "Could not be recorded", labels=["project"])
        failed_counts = dict(FailedEvent.objects.values_list("project_id").annotate(Count("id")))
        for pk, name in self.names.items():
            backlog = inbox.backlog(project_id=pk)
            events.add_metric([name], backlog.events)
            age.add_metric([name], backlog.seconds)
            failed.add_metric([name], failed_counts.get(pk, 0))
        yield from (events, age, failed)

    def _totals(self) -> Iterator[Metric]:
        gauges = {name: GaugeMetricFamily(f"tokenbook_{name}", text, labels=_SERIES) for name, text in _COUNTS.items()}
        for name, text in _MONEY.items():
            gauges[name] = GaugeMetricFamily(f"tokenbook_{name}_usd", text, labels=_SERIES)
        tokens = GaugeMetricFamily("tokenbook_tokens", "Tokens, in disjoint buckets", labels=[*_SERIES, "bucket"])
        days: Any = DailyRollup.objects.filter(project_id__in=self.names).values("project_id", "provider", "model")
        for row in days.annotate(**{f"sum_{name}": Sum(name) for name in (*gauges, *_BUCKETS)}):
            labels = [self.names[row["project_id"]], row["provider"], row["model"]]
            for name, gauge in gauges.items():
                gauge.add_metric(labels, float(to_usd(row[f"sum_{name}"])) if name in _MONEY else row[f"sum_{name}"])
            for bucket in _BUCKETS:
                tokens.add_metric([*labels, bucket], row[f"sum_{bucket}"])
        yield from (*gauges.values(), tokens)


@login_not_required
@require_GET
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        projects = _readable_projects(request)
        if projects is None:
            text = "This needs a read key, or TOKENBOOK_METRICS_KEY.\n"
            return HttpResponse(text, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
        return HttpResponse(generate_latest(Figures(projects)), CONTENT_TYPE_PLAIN_0_0_4)
    except OperationalError:
        return HttpResponse("The database is unavailable.\n", "text/plain", 503)


def _readable_projects(request: HttpRequest) -> QuerySet[Project] | None:
    """TOKENBOOK_METRICS_KEY sees every project, and a read key its own."""
    if settings.METRICS_KEY and constant_time_compare(bearer_secret(request) or "", settings.METRICS_KEY):
        return Project.objects.all()
    with suppress(AuthenticationFailed):
        match KeyAuthentication().authenticate(Request(request)):
            case _, Grant(project_id, Key.Scope.READ):
                return Project.objects.filter(pk=project_id)
    return None
