"""Erases one end user's label from everything that a project stores. It is safe to interrupt and to repeat."""

from collections import Counter
from typing import Any
from urllib.parse import urljoin

from django.db.models import Q
from msgspec import json

from dashboard.explore.saved import erase_from_views
from dashboard.models import Alert, Budget
from dashboard.queries.selection import tag_query
from dashboard.statements.closing import erase_from_statements
from ingest.columns import upkeep
from ingest.intake.erasure import erase_from_failed_events, erase_from_inbox
from ingest.ledger import erasure
from ingest.ledger.erasure import ERASED, EndUser
from ingest.ledger.locks import writing
from ingest.models import Author, Change, MonthlyRollup, Project, Request, Session
from ingest.runtime.locks import exclusive

# Of an alert's details: the budget's name, or the sentences of an alert that an upgrade kept as they were.
_NAMING_FIELDS = ("name", "title_text", "change_text", "impact_text")


def erase(project: Project, end_user: EndUser, by: Author) -> Counter[str]:
    """Returns how many of each thing held the label. The steps follow an event's road, so none slips between them."""
    with writing(project.pk):
        erasure.remember(project.pk, end_user)
        Change.log(Change.Kind.ERASED_LABEL, by, project)
    found: Counter[str] = Counter()
    found["waiting batches"] = erase_from_inbox(project.pk, end_user)
    found["failed events"] = erase_from_failed_events(project.pk, end_user)
    found["requests"] = sum(erasure.erase_from_requests(project.pk, end_user))
    upkeep.remove_outdated()
    found["pruned requests"] = erasure.erase_from_pruned_months(project.pk, end_user)
    found["closed statements"] = erase_from_statements([project.pk], end_user)
    # A check that is under way could otherwise write the label back.
    with exclusive("evaluate_alerts", wait=True), writing(project.pk):
        budgets = Budget.objects.filter(project=project, dimension__in=end_user.dimensions, value=end_user.label)
        found["budgets"] = budgets.count()
        budgets.delete()
        found["alerts"] = _erase_from_alerts(project, end_user)
        found["saved views"] = erase_from_views(project, end_user)
        found["log entries"] = erase_from_log(Q(project=project), end_user)
    return +found


def erase_from_log(of_projects: Q, end_user: EndUser) -> int:
    entries = Change.objects.filter(of_projects, kind__in=[Change.Kind.SET_BUDGET, Change.Kind.REMOVED_BUDGET])
    changed = 0
    for entry in entries:
        if entry.params["dimension"] in end_user.dimensions and entry.params["value"] == end_user.label:
            changed += entries.filter(pk=entry.pk).update(params=entry.params | {"value": ERASED})
    return changed


def tags_with_label(project: Project, end_user: EndUser) -> list[str]:
    """Other tags that have the same value. Only the operator knows whether they mean the same person."""
    pruned = MonthlyRollup.objects.filter(project=project, dimension__startswith="tag:", value=end_user.label)
    dimensions = set(pruned.values_list("dimension", flat=True))
    stored = Request.objects.filter(project=project, tags__contains=end_user.as_json).values_list("tags", flat=True)
    for tags in stored.iterator():
        dimensions |= {f"tag:{name}" for name, value in json.decode(tags).items() if value == end_user.label}
    return sorted(dimension.removeprefix("tag:") for dimension in dimensions.difference(end_user.dimensions))


def names_a_session(project: Project, end_user: EndUser) -> bool:
    return Session.objects.filter(project=project, session_id=end_user.label).exists()


def _erase_from_alerts(project: Project, end_user: EndUser) -> int:
    """The alerts stay, so that a webhook still hears when an open one ends."""
    changed = 0
    for alert in Alert.objects.filter(project=project, kind=Alert.Kind.BUDGET):
        for dimension in end_user.dimensions:
            if _filters(dimension, end_user.label).items() <= alert.evidence.items():
                alert.evidence |= _filters(dimension, ERASED)
                alert.details = _erased_details(alert.details, end_user)
                alert.save(update_fields=["evidence", "details"])
                _erase_from_deliveries(alert, end_user)
                changed += 1
    return changed


def _erase_from_deliveries(alert: Alert, end_user: EndUser) -> None:
    for delivery in alert.deliveries.all():
        facts = delivery.message["data"]
        facts["evidence_url"] = urljoin(facts["evidence_url"], alert.evidence_path)
        delivery.details = _erased_details(delivery.details, end_user)
        delivery.save(update_fields=["message", "details"])


def _filters(dimension: str, value: str) -> dict[str, str]:
    return {"user": value} if dimension == "user" else tag_query(dimension.removeprefix("tag:"), value)


def _erased_details(details: dict[str, Any], end_user: EndUser) -> dict[str, Any]:
    return details | {name: details[name].replace(end_user.label, ERASED) for name in _NAMING_FIELDS if name in details}
