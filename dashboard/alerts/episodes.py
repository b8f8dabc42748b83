"""Fires, updates and resolves alerts. A crash leaves either an alert with its deliveries, or neither."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from django.db import IntegrityError, transaction

from dashboard.alerts import delivery
from dashboard.alerts.check import Check, Lapsed, Problem, Resolved, Results
from dashboard.alerts.detectors import billing, budgets, caching, spend, unpriced
from dashboard.alerts.messages import FIRED, RESOLVED
from dashboard.alerts.survey import Survey, projects_of
from dashboard.api.shapes import instant
from dashboard.models import Alert
from ingest.models import Project
from ingest.runtime import storage
from ingest.runtime.sql import snapshot
from ingest.times import now

log = logging.getLogger(__name__)


class Detector(NamedTuple):
    projects_to_check: Callable[[Survey], Iterable[int]]
    detect: Callable[[Check], Results]


# The cache detectors run first, since the spend detector allows for their open alerts.
DETECTORS = {
    Alert.Kind.HIT_RATE_DROP: Detector(caching.projects_to_check, caching.HitRate().detect),
    Alert.Kind.CACHE_FIELDS_MISSING: Detector(caching.projects_to_check, caching.Reporting().detect),
    Alert.Kind.SPEND_SPIKE: Detector(spend.projects_to_check, spend.detect),
    Alert.Kind.BILLING_DRIFT: Detector(billing.projects_to_check, billing.detect),
    Alert.Kind.UNPRICED_MODEL: Detector(unpriced.projects_to_check, unpriced.detect),
    Alert.Kind.BUDGET: Detector(budgets.projects_to_check, budgets.detect),
}


def evaluate() -> None:
    """Runs every detector wherever it could find something. If one fails, that is logged and the others still run."""
    survey = Survey(now())
    projects = set(Project.objects.values_list("pk", flat=True))
    for kind, detector in DETECTORS.items():
        with_open_alerts = projects_of(Alert.objects.filter(kind=kind, resolved_at=None))
        for project_id in sorted(projects & {*with_open_alerts, *detector.projects_to_check(survey)}):
            evaluate_project(project_id, kind)


def evaluate_project(project_id: int, kind: Alert.Kind) -> None:
    open_alerts = Alert.objects.filter(project_id=project_id, kind=kind, resolved_at=None)
    try:
        _run(Check(project_id, kind, now(), {alert.subject: alert for alert in open_alerts}))
    except Exception as error:
        if storage.is_unavailable(error):
            raise
        log.exception("The %s detector failed on project %s", kind, project_id)


def _run(check: Check) -> None:
    with snapshot():
        results = list(DETECTORS[check.kind].detect(check))
    for result in results:
        if isinstance(result, Resolved):
            resolve(result.alert, result.resolution)
        elif isinstance(result, Lapsed):
            state = result.alert.detector_state | {"lapsed": True}
            Alert.objects.filter(pk=result.alert.pk).update(detector_state=state)
        elif result.subject in check.open_alerts:
            _update(check.open_alerts[result.subject], result)
        else:
            fire(check, result)


def fire(check: Check, problem: Problem) -> None:
    """Opens an alert. Two workers that find the same problem give it the same number, so only one insert succeeds."""
    episode = check.alerts().filter(subject=problem.subject, resolved_at__lte=check.now_us).count() + 1
    with suppress(IntegrityError), transaction.atomic():
        alert = Alert.objects.create(
            project_id=check.project_id,
            kind=check.kind,
            episode=episode,
            fired_at=check.now_us,
            **problem.alert_fields(),
        )
        delivery.enqueue(alert, FIRED)


def _update(alert: Alert, problem: Problem) -> None:
    changes = {name: value for name, value in problem.alert_fields().items() if value != getattr(alert, name)}
    if changes:
        Alert.objects.filter(pk=alert.pk, resolved_at=None).update(**changes)


def resolve(alert: Alert, resolution: Alert.Resolution) -> None:
    resolved_at = now()
    evidence = alert.evidence
    if "since" in evidence:
        evidence = evidence | {"until": instant(resolved_at)}
    still_open = Alert.objects.filter(pk=alert.pk, resolved_at=None)
    with transaction.atomic():
        if still_open.update(resolved_at=resolved_at, resolution=resolution, evidence=evidence):
            alert.refresh_from_db()
            delivery.enqueue(alert, RESOLVED)
