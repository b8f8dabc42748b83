"""Stores, applies and removes bills, a page at a time so that ingest goes on. Each step is safe to repeat."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from enum import Enum, auto
from itertools import islice

from django.utils.translation import gettext_lazy as _

from ingest.bills.errors import BillError
from ingest.bills.files.reader import Charge
from ingest.bills.matching import LINE_COLUMNS, match, requests_named
from ingest.bills.messages import Code
from ingest.bills.summary import Summary
from ingest.ledger.costing import Costing
from ingest.ledger.locks import writing
from ingest.models import Author, Bill, BillDay, BillLine, Change, Job
from ingest.runtime import jobs, sql
from ingest.runtime.locks import exclusive
from ingest.times import now
from pricing import book

PAGE = 1000
Progress = Callable[[int, int], object]
OnStored = Callable[[Bill], object]


class Outcome(Enum):
    """What importing a file does, given the bills that the project has."""

    NEW = auto()
    UNCHANGED = auto()
    RESUMED = auto()  # an earlier import of it has not finished
    READ_AGAIN = auto()  # version 0.1.0 imported it, and kept less of it


OUTCOMES = {
    Outcome.UNCHANGED: _("This bill was imported before, so nothing changed."),
    Outcome.RESUMED: _("An earlier import of this bill had not finished. This one applies the rest of its rows."),
    Outcome.READ_AGAIN: _("This bill was imported before, by version 0.1.0. It has been read again in its place."),
}


def earlier_import(project_id: int, summary: Summary) -> tuple[Bill | None, Outcome]:
    bills = Bill.objects.filter(project_id=project_id).exclude(state=Bill.State.READING)
    if bill := bills.filter(digest=summary.digest).first():
        return bill, Outcome.RESUMED if bill.state == Bill.State.MATCHING else Outcome.UNCHANGED
    for bill in bills.filter(digest__in=summary.old_digests):
        if bill.daily or any(note["code"] == Code.DUPLICATE_ROWS for note in bill.notes):
            return bill, Outcome.READ_AGAIN
    return None, Outcome.NEW


def store_bill(
    project_id: int, name: str, summary: Summary, by: Author, on_stored: OnStored | None = None
) -> tuple[Bill, Outcome]:
    """Stores a file's charges. They reach no request until `apply_bill`.

    A crash here leaves the bill in `READING`, where it counts for nothing, and the project's next import removes it.
    `on_stored` runs in the transaction that makes a new bill visible.
    """
    with exclusive(f"bills-{project_id}") as held:
        if not held:
            raise BillError(Code.BUSY)
        earlier, outcome = earlier_import(project_id, summary)
        if earlier and earlier.state == Bill.State.REMOVING:
            raise BillError(Code.BEING_REMOVED)
        if earlier and outcome is Outcome.READ_AGAIN:
            Bill.objects.filter(pk=earlier.pk).update(state=Bill.State.READING)
        for unfinished in Bill.objects.filter(project_id=project_id, state=Bill.State.READING):
            remove_bill(unfinished.pk)
        if earlier and outcome is not Outcome.READ_AGAIN:
            return earlier, outcome
        # A bill that is read again keeps its id, and so still gives way to later bills.
        bill = Bill(pk=earlier.pk if earlier else None, project_id=project_id, name=name)
        _store(bill, summary, by, on_stored)
    return bill, outcome


def _store(bill: Bill, summary: Summary, by: Author, on_stored: OnStored | None) -> None:
    reader = summary.reader
    bill.provider, bill.digest, bill.daily, bill.imported_at = summary.provider, summary.digest, reader.daily, now()
    bill.rows, bill.amount, bill.repeated = summary.rows, summary.amount, summary.repeated
    bill.notes, bill.problems, bill.bad_rows = summary.notes, reader.problems, reader.bad_rows
    with writing(bill.project_id):
        bill.save()
    if not bill.daily:
        _store_lines(bill, reader)
        ids = BillLine.objects.filter(bill_id=bill.pk).values("request_id").distinct().count()
        bill.rounding = reader.rounding * round(bill.rows / ids)  # some bills give input and output a row each
    with writing(bill.project_id):
        BillDay.objects.bulk_create(summary.days.rows(bill, reader.rounding), batch_size=PAGE)
        bill.state = Bill.State.READY if bill.daily else Bill.State.MATCHING
        bill.save(update_fields=["state", "rounding"])
        Change.log(
            Change.Kind.IMPORTED_BILL, by, bill.project, name=bill.name, provider=bill.provider, amount=bill.amount
        )
        if on_stored:
            on_stored(bill)


def _store_lines(bill: Bill, charges: Iterable[Charge]) -> None:
    for page in _pages(charges):
        lines = [(bill.pk, c.number, bill.project_id, c.request_id, c.timestamp, c.model, c.amount, "") for c in page]
        with writing(bill.project_id):
            sql.insert(BillLine, LINE_COLUMNS, lines)


def apply_bill(bill_id: int, progress: Progress = jobs.progress) -> None:
    """Matches a stored bill's rows to requests. After a crash it goes on with the rows that have no state yet."""
    matching = Bill.objects.filter(pk=bill_id, state=Bill.State.MATCHING)
    lines, last = BillLine.objects.filter(bill_id=bill_id).order_by("number"), 0
    while bill := matching.first():
        progress(bill.matched + bill.unmatched + bill.replaced, bill.rows)
        page = list(lines.filter(number__gt=last).values_list("number", "request_id", "state")[:PAGE])
        if not page:
            matching.update(state=Bill.State.READY)
            return
        last = page[-1][0]
        with writing(bill.project_id) as project:
            match(project, {request_id for _, request_id, state in page if not state}, Costing(book.current()))


def remove_bill(bill_id: int) -> None:
    """Undoes an import. Each request gets back the charge of an earlier bill, or the one that it reported, or none."""
    bill = Bill.objects.filter(pk=bill_id).first()
    if not bill:
        return
    if bill.state != Bill.State.READING:
        Bill.objects.filter(pk=bill_id).update(state=Bill.State.REMOVING)
    lines, last, done = BillLine.objects.filter(bill_id=bill_id).order_by("number"), 0, 0
    while page := list(lines.filter(number__gt=last).values_list("number", "request_id")[:PAGE]):
        last = page[-1][0]
        ids = {request_id for _, request_id in page}
        with writing(bill.project_id) as project:
            sql.delete(BillLine, ("bill_id", "number"), [(bill_id, number) for number, _ in page])
            match(project, ids, Costing(book.current()), requests_named(project.id, ids))
        done += len(page)
        jobs.progress(done, bill.rows)
    bill.delete()


def importing_by_command(project_id: int, *, wait: bool = True) -> AbstractContextManager[bool]:
    """A command has no job to show that it is at work, so it holds this lock."""
    return exclusive(f"bill-command-{project_id}", wait=wait)


def is_worked_on(bill: Bill) -> bool:
    """If not, read the bill again before you call it abandoned: its work may have only just ended."""
    unfinished = Job.objects.filter(state__in=[Job.State.WAITING, Job.State.RUNNING])
    if unfinished.filter(arguments__bill_id=bill.pk).exists():
        return True
    with importing_by_command(bill.project_id, wait=False) as is_free:
        return not is_free


def _pages(charges: Iterable[Charge]) -> Iterator[list[Charge]]:
    rest = iter(charges)
    while page := list(islice(rest, 5 * PAGE)):
        yield page
