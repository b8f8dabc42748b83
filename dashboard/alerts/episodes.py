"""Fires, updates and resolves alerts. A crash leaves either an alert with its deliveries, or neither."""

import logging
from collections.abc import Callable
from contextlib import suppress

from django.db import IntegrityError, transaction

from dashboard.alerts import delivery
from dashboard.alerts.detectors import billing, budgets, caching, spend, unpriced
from dashboard.alerts.messages import FIRED, RESOLVED
from dashboard.alerts.watch import Ending, Finding, Findings, Watch
from dashboard.api.shapes import instant
from dashboard.models import Alert
from ingest.models import Project
from ingest.runtime import storage
from ingest.runtime.sql import snapshot
from ingest.times import now

log = logging.getLogger(__name__)

# A failing cache comes before the spend spike that it would explain.
DETECTORS: dict[Alert.Kind, Callable[[Watch], Findings]] = {
    Alert.Kind.HIT_RATE_DROP: caching.HitRate().detect,
    Alert.Kind.CACHE_FIELDS_MISSING: caching.Reporting().detect,
    Alert.Kind.SPEND_SPIKE: spend.detect,
    Alert.Kind.BILLING_DRIFT: billing.detect,
    Alert.Kind.UNPRICED_MODEL: unpriced.detect,
    Alert.Kind.BUDGET: budgets.detect,
}


def evaluate() -> None:
    """One detector's failure silences no other."""
    for project_id in list(Project.objects.values_list("pk", flat=True)):
        open_alerts = list(Alert.objects.filter(project_id=project_id, resolved_at=None))
        for kind in DETECTORS:
            try:
                _run(Watch(project_id, kind, now(), {a.subject: a for a in open_alerts if a.kind == kind}))
            except Exception as error:
                if storage.is_unavailable(error):
                    raise
                log.exception("The %s detector failed on project %s", kind, project_id)


def _run(watch: Watch) -> None:
    with snapshot():
        findings = list(DETECTORS[watch.kind](watch))
    for found in findings:
        if isinstance(found, Ending):
            resolve(*found)
        elif not (alert := watch.open.get(found.subject)):
            fire(watch, found)
        elif changes := {name: value for name, value in vars(found).items() if value != getattr(alert, name)}:
            Alert.objects.filter(pk=alert.pk, resolved_at=None).update(**changes)


def fire(watch: Watch, found: Finding) -> None:
    """Whoever else finds the same episode gives it the same number, and the database refuses the second."""
    episode = watch.alerts().filter(subject=found.subject, resolved_at__lte=watch.now).count() + 1
    with suppress(IntegrityError), transaction.atomic():
        alert = Alert.objects.create(
            project_id=watch.project_id, kind=watch.kind, episode=episode, fired_at=watch.now, **vars(found)
        )
        delivery.enqueue(alert, FIRED)


def resolve(alert: Alert, resolution: Alert.Resolution) -> None:
    ending = {"resolved_at": (moment := now()), "resolution": resolution, "evidence": alert.evidence}
    if "since" in alert.evidence:
        ending["evidence"] = alert.evidence | {"until": instant(moment)}
    with transaction.atomic():
        if Alert.objects.filter(pk=alert.pk, resolved_at=None).update(**ending):
            alert.refresh_from_db()
            delivery.enqueue(alert, RESOLVED)
