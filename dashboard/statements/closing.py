"""Closes and reopens a month, and erases a name from closed statements."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from dashboard.periods import Period
from dashboard.queries.names import tag_names
from dashboard.statements import cents, files, usage
from dashboard.statements.charges import add_bucket_costs
from dashboard.statements.doubts import Doubt, doubts
from dashboard.statements.postings import Statement, statement_of
from dashboard.statements.scope import WHOLE
from dashboard.statements.split import Split
from ingest.columns import duck
from ingest.ledger.erasure import ERASED, EndUser
from ingest.models import Author, Change, ClosedMonth, Posting, Project, PrunedUsage, StatementFile
from ingest.models.statements import STATED_MEASURES
from ingest.runtime.engines import engine
from ingest.runtime.locks import exclusive
from ingest.runtime.sql import snapshot
from ingest.times import now
from pricing import exchange
from pricing.models import PriceRule

MOST_TAGS = 1000  # names; each takes a scan


class ClosingError(ValueError):
    """Why nothing changed."""


def closed_months() -> set[date]:
    return set(ClosedMonth.objects.values_list("month", flat=True))


def has_ended(statement: Statement) -> bool:
    return statement.calendar.end(statement.month) <= now()


def close(month: Period, by: Author, expected_total: int | None = None) -> tuple[Statement, list[Doubt]]:
    """Stores the statement as it is at one moment, while ingest goes on. What lands meanwhile is an adjustment.

    With `expected_total`, it refuses a statement that no longer comes to that many cents.
    """
    with _one_at_a_time(), files.scratch_folder() as folder:
        with snapshot():
            statement = statement_of(month.first, WHOLE)
            check(statement, expected_total)
            doubtful, tags = doubts(statement), _tags(statement)
            closed = _closed_month(statement, by, tags)
            dimensions = ["model", "day", "user", *(f"tag:{name}" for name in tags[:MOST_TAGS])]
            written = [file for dimension in dimensions for file in _write(statement, dimension, folder)]
            add_bucket_costs(statement)
        with engine().write_queue(), transaction.atomic():
            closed.save(force_insert=True)
            Posting.objects.bulk_create(draft.posting for draft in statement.drafts)
            for file in written:
                file.save(month.first)
            amount = statement.total * cents.CENT
            Change.log(Change.Kind.CLOSED_MONTH, by, month=month.query["month"], amount=amount, doubts=len(doubtful))
    return statement, doubtful


def reopen(month: Period, by: Author) -> None:
    """A deleted project's part stays, since its requests are gone and it could not be worked out again."""
    with _one_at_a_time(), engine().write_queue(), transaction.atomic():
        if not ClosedMonth.objects.filter(pk=month.first).delete()[0]:
            raise ClosingError(_("{month} is not closed.").format(month=month))
        postings, live = Posting.objects.filter(month=month.first), list(Project.objects.values_list("pk", flat=True))
        amount = sum(posting.amount for posting in postings) * cents.CENT
        postings.filter(Q(project_pk__in=live) | Q(is_unused_invoice=True)).delete()
        StatementFile.objects.filter(month=month.first, project_pk__in=live).delete()
        Change.log(Change.Kind.REOPENED_MONTH, by, month=month.query["month"], amount=amount)


def erase_from_statements(projects: Collection[int] | None, end_user: EndUser) -> int:
    """Adds the label's cents to those of `ERASED`, and returns in how many months. `None` is every project ever."""
    stored = StatementFile.objects.filter(dimension__in=end_user.dimensions)
    if projects is not None:
        stored = stored.filter(project_pk__in=projects)
    months = set()
    with _one_at_a_time():  # a closing that is under way may have read the label
        for month, project, dimension, kind in set(stored.values_list("month", "project_pk", "dimension", "kind")):
            if files.rename(month, project, dimension, kind, end_user.label, ERASED):
                months.add(month)
    return len(months)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    with exclusive("statements", wait=True):
        yield


def check(statement: Statement, expected_total: int | None = None) -> None:
    month = Period.month(statement.month)
    if statement.closed:
        raise ClosingError(_("{month} is closed already.").format(month=month))
    if not has_ended(statement):
        raise ClosingError(_("{month} has not ended, so it cannot be closed.").format(month=month))
    if expected_total not in (None, statement.total):
        raise ClosingError(_("The total changed while this page was open. Check it, and close the month again."))


def _tags(statement: Statement) -> list[str]:
    """Those of the month, the commonest first, and then those of the months that it adjusts."""
    projects = {draft.posting.project_pk for draft in statement.drafts}
    origins = sorted({draft.posting.origin for draft in statement.drafts}, reverse=True)
    names = []
    for origin in origins:
        names += tag_names(usage.selection(statement.calendar, [origin], projects), MOST_TAGS + 1)
    charged_in = {paid.month for draft in statement.drafts for paid in draft.earlier}
    pruned = PrunedUsage.objects.filter(project_id__in=projects, month__in=origins)
    for rows in (pruned, StatementFile.objects.filter(month__in=charged_in)):
        dimensions = rows.order_by("dimension").values_list("dimension", flat=True).distinct()
        names += [
            name.removeprefix("tag:") for name in dimensions.filter(dimension__startswith="tag:")[: MOST_TAGS + 1]
        ]
    return list(dict.fromkeys(names))


def _closed_month(statement: Statement, by: Author, tags: list[str]) -> ClosedMonth:
    rates, last_day = exchange.stored(), Period.month(statement.month).last
    currencies = PriceRule.objects.filter(kind=PriceRule.Kind.EXCHANGE_RATE).values_list("currency", flat=True)
    in_force = filter(None, (rates.rate_rule(currency, last_day) for currency in set(currencies)))
    return ClosedMonth(
        month=statement.month,
        start=statement.calendar.start(statement.month),
        end=statement.calendar.end(statement.month),
        time_zone=statement.calendar.zone.key,
        projects=dict(Project.objects.filter(generated=False).values_list("pk", "name")),
        rates={rule.currency: rule.factor for rule in in_force},
        kept_tags=tags[:MOST_TAGS] if len(tags) > MOST_TAGS else None,
        closed_by=by if isinstance(by, str) else by.get_username(),
        closed_at=now(),
    )


def _write(statement: Statement, dimension: str, folder: Path) -> Iterator[files.Written]:
    with duck.cursor() as cursor, files.scratch_folder() as for_reading:
        split = Split(cursor, for_reading, statement, dimension, STATED_MEASURES)
        if not split.drafts:
            return
        yield from files.write(cursor, split.lines(), dimension, StatementFile.Kind.LINES, folder)
        if dimension != "day":  # an adjustment is not split by day
            yield from files.write(cursor, split.postings(), dimension, StatementFile.Kind.POSTINGS, folder)
