"""Replaces an end user's label with `ERASED` in a project's requests and sums. No total changes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Q, Sum
from msgspec import json, structs

from ingest.calls.abbreviations import abbreviate_keys, expand
from ingest.calls.entry import Entry
from ingest.calls.report import Report
from ingest.ledger import pruned_usage, store
from ingest.ledger.labels import label_id, labels_of
from ingest.ledger.locks import ProjectSettings, writing
from ingest.ledger.posting import post
from ingest.ledger.rollups import MONTHS, RollupChanges
from ingest.models import Ancestor, Erasure, MonthlyRollup, Project, Request
from ingest.models.measures import MEASURES, negated
from ingest.runtime import sql
from ingest.times import now

ERASED = "(erased)"
_PAGE = 1000
_FIND = (
    f"SELECT label, erased_at FROM wanted CROSS JOIN {Erasure._meta.db_table} "
    "WHERE project_id = (SELECT %s) AND label = k0"
)


class EndUser(NamedTuple):
    """A label, and where requests hold it: as their `user`, or in a `tag:NAME`."""

    label: str
    dimensions: tuple[str, ...] = ("user",)

    @property
    def as_json(self) -> str:
        """For a quick search of stored JSON."""
        return json.encode(self.label).decode()

    def replacements(self, user: str, tags: dict[str, str]) -> dict[str, Any]:
        """The new value of each of these two fields that holds the label."""
        found: dict[str, Any] = {}
        if user == self.label and "user" in self.dimensions:
            found["user"] = ERASED
        names = [name for name, value in tags.items() if value == self.label and f"tag:{name}" in self.dimensions]
        if names:
            found["tags"] = tags | dict.fromkeys(names, ERASED)
        return found

    def erased_from(self, stored: str) -> str:
        """Takes and returns a report, or a list of them, in JSON. Fields that this release does not know are kept."""
        if self.as_json not in stored:
            return stored
        decoded = json.decode(stored)
        for report in decoded if isinstance(decoded, list) else [decoded]:
            report.update(self.replacements(report.get("user", ""), report.get("tags", {})))
        return stored if decoded == json.decode(stored) else json.encode(decoded).decode()


def remember(project_id: int, end_user: EndUser) -> None:
    """Call it inside `writing`, before the rest, so that a batch in flight cannot slip past the erasure."""
    rows = [(project_id, label_id(project_id, dimension, end_user.label), now()) for dimension in end_user.dimensions]
    conflict = "(project_id, label) DO UPDATE SET erased_at = excluded.erased_at"
    sql.insert(Erasure, ("project_id", "label", "erased_at"), rows, conflict)
    Project.objects.filter(pk=project_id).update(erased=True)
    spans = Ancestor.objects.filter(project_id=project_id)
    for labels in set(spans.filter(labels__contains=end_user.as_json).values_list("labels", flat=True)):
        spans.filter(labels=labels).update(labels=end_user.erased_from(labels))


def erase_from_requests(project_id: int, end_user: EndUser) -> Iterator[int]:
    """Yields how many requests each transaction changed.

    It searches every request, since a report that gave way to another may hold a label that its request lacks.
    """
    holds_it = Q(user=end_user.label) | Q(tags__contains=end_user.as_json) | Q(reports__contains=end_user.as_json)
    pks = list(Request.objects.filter(holds_it, project_id=project_id).values_list("pk", flat=True))
    for start in range(0, len(pks), _PAGE):
        with writing(project_id) as project:
            entries = store.entries(Request.objects.filter(pk__in=pks[start : start + _PAGE]))
            pairs = [(entry, _erased(entry, end_user)) for entry in entries]
            changed = [(old, new) for old, new in pairs if new != old]
            post(project, list(changed), {})
        yield len(changed)


def _erased(entry: Entry, end_user: EndUser) -> Entry:
    fields = end_user.replacements(entry.user, entry.tag_values)
    if "tags" in fields:
        fields["tags"] = json.encode(fields["tags"]).decode()
    reports = expand(entry.reports)
    if (erased := end_user.erased_from(reports)) != reports:
        fields["reports"] = abbreviate_keys(erased)
    return structs.replace(entry, **fields)


def erase_from_pruned_months(project_id: int, end_user: EndUser) -> int:
    """Moves the label's sums to `ERASED`, and returns how many requests they count."""
    rows = MonthlyRollup.objects.filter(
        project_id=project_id, dimension__in=end_user.dimensions, value=end_user.label, pruned=True
    )
    with writing(project_id) as project:
        moves = RollupChanges(project, pruned=True)
        for dimension, month, *amounts in rows.values_list("dimension", "month", *MEASURES):
            moves.groups[MONTHS][dimension, month.isoformat(), end_user.label].append(negated(amounts))
            moves.groups[MONTHS][dimension, month.isoformat(), ERASED].append(amounts)
        requests = max(rows.values("dimension").annotate(n=Sum("requests")).values_list("n", flat=True), default=0)
        moves.save()
        pruned_usage.rename(project_id, end_user.dimensions, end_user.label, ERASED)
    return requests


def without_erased_labels(project: ProjectSettings, reports: list[Report]) -> list[Report]:
    """For arriving reports. Calls from before an erasure lose the label, and new calls keep it."""
    labels = {label for report in reports for label in _labels(report)}
    hashed = {label_id(project.id, *label): label for label in labels}
    erased_at = {hashed[found]: at for found, at in sql.for_each(_FIND, [(each,) for each in hashed], [project.id])}
    if not erased_at:
        return reports
    # An undated repeat has the time of its own arrival, so only the stored call shows that it is an earlier one.
    stored = store.by_call_id(project.id, {r.call_id for r in reports if not erased_at.keys().isdisjoint(_labels(r))})

    def cleaned(report: Report) -> Report:
        stored_labels = labels_of(stored[report.call_id]) if report.call_id in stored else ()
        for dimension, value in erased_at.keys() & _labels(report):
            if report.timestamp <= erased_at[dimension, value] or (dimension, ERASED) in stored_labels:
                report = structs.replace(report, **EndUser(value, (dimension,)).replacements(report.user, report.tags))
        return report

    return [cleaned(report) for report in reports]


def _labels(report: Report) -> list[tuple[str, str]]:
    return [("user", report.user), *((f"tag:{name}", value) for name, value in report.tags.items())]
