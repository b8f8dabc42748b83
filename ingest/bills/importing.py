"""Stores, applies and removes bills, a page at a time so that ingest goes on. Each step is safe to repeat."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from hashlib import blake2b
from itertools import islice

from ingest.bills.errors import BillError
from ingest.bills.files.reader import MAX_BILL_USD, BillReader, Charge
from ingest.bills.matching import LINE_COLUMNS, match, requests_named
from ingest.bills.messages import Code
from ingest.ledger.costing import Costing
from ingest.ledger.locks import writing
from ingest.models import Bill, BillDay, BillLine
from ingest.runtime import jobs, sql
from ingest.runtime.locks import exclusive
from ingest.times import now
from pricing import book
from pricing.money import TICKS_PER_USD
from pricing.times import moment

PAGE = 1000
MAX_DAILY_SUMS = 50_000
MAX_ROWS_FOR_ID = 100  # an id's rows are settled together, in memory
Progress = Callable[[int, int], object]


def store_bill(project_id: int, provider: str, name: str, reader: BillReader) -> tuple[Bill, bool]:
    """Stores a file's charges, and returns the bill and whether it is new. No request changes until `apply_bill`.

    A crash here leaves the bill in `READING`, where it counts for nothing, and the project's next import removes it.
    """
    rows, amount, digest = _summarize(provider, reader)
    with exclusive(f"bills-{project_id}") as held:
        if not held:
            raise BillError(Code.BUSY)
        for interrupted in Bill.objects.filter(project_id=project_id, state=Bill.State.READING):
            remove_bill(interrupted.pk)
        if known := Bill.objects.filter(project_id=project_id, digest=digest).first():
            if known.state == Bill.State.REMOVING:
                raise BillError(Code.BEING_REMOVED)
            return known, False
        days = _by_day(reader) if reader.daily else {}
        bill = Bill(project_id=project_id, provider=provider, name=name, digest=digest, daily=reader.daily)
        bill.rows, bill.amount, bill.imported_at = rows, amount, now()
        bill.notes, bill.problems, bill.bad_rows = reader.notes(), reader.problems, reader.bad_rows
        bill.save()
        if not bill.daily:
            _store_lines(bill, reader)
        with writing(project_id):
            BillDay.objects.bulk_create(
                BillDay(bill=bill, day=day, model=model, amount=charged) for (day, model), charged in days.items()
            )
            bill.state = Bill.State.READY if bill.daily else Bill.State.MATCHING
            bill.save(update_fields=["state"])
    return bill, True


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
        last, costing = page[-1][0], Costing(book.current())
        with writing(bill.project_id) as project:
            match(project, {request_id for _, request_id, state in page if not state}, costing)


def remove_bill(bill_id: int) -> None:
    """Undoes an import. Each request gets back the charge of an earlier bill, or the one that it reported, or none."""
    bill = Bill.objects.filter(pk=bill_id).first()
    if not bill:
        return
    if bill.state != Bill.State.READING:
        Bill.objects.filter(pk=bill_id).update(state=Bill.State.REMOVING)
    lines, last, done = BillLine.objects.filter(bill_id=bill_id).order_by("number"), 0, 0
    while page := list(lines.filter(number__gt=last).values_list("number", "request_id")[:PAGE]):
        last, costing = page[-1][0], Costing(book.current())
        ids = {request_id for _, request_id in page}
        with writing(bill.project_id) as project:
            sql.delete(BillLine, ("bill_id", "number"), [(bill_id, number) for number, _ in page])
            match(project, ids, costing, requests_named(project.id, ids))
        done += len(page)
        jobs.progress(done, bill.rows)
    bill.delete()


def _summarize(provider: str, reader: BillReader) -> tuple[int, int, str]:
    """Reads the whole file, and returns the number of charges, their sum and their digest.

    The digest is a sum of each charge's hash, so a file that was sorted or saved again has the same one.
    """
    rows = amount = absolute_amount = digest = 0
    charges = _without_duplicates(reader) if reader.equal_rows_are_copies else reader
    for charge in charges:
        key = (_day_of(charge), charge.model.lower()) if reader.daily else charge.request_id
        digest += int.from_bytes(blake2b(f"{provider}\n{key}\n{charge.amount}".encode(), digest_size=16).digest())
        rows += 1
        amount += charge.amount
        absolute_amount += abs(charge.amount)
    if not rows:
        raise BillError(Code.NO_CHARGES, problems=reader.problems[:3])
    if absolute_amount > MAX_BILL_USD * TICKS_PER_USD:
        raise BillError(Code.TOTAL_TOO_LARGE, setting="rate", limit=MAX_BILL_USD)
    return rows, amount, f"{digest:x}"


def _without_duplicates(reader: BillReader) -> Iterator[Charge]:
    """Skips rows that repeat an earlier one, as when overlapping exports were pasted together.

    It notes their lines in the reader, which then skips them on each later pass.
    """
    seen: set[int] = set()
    rows_per_id = bytearray(2**23)  # indexed by the id's hash, so that memory does not grow with the ids
    for charge in reader:
        if charge.request_id:
            slot = hash(charge.request_id) % len(rows_per_id)
            rows_per_id[slot] += 1
            if rows_per_id[slot] > MAX_ROWS_FOR_ID:
                header = reader.table.header
                raise BillError(
                    Code.COMMON_ID, setting="id_column", header=header, line=charge.number, limit=MAX_ROWS_FOR_ID
                )
        if charge.row_hash in seen:
            reader.duplicate_lines.add(charge.number)
        else:
            seen.add(charge.row_hash)
            yield charge


def _day_of(charge: Charge) -> date:
    return moment(charge.timestamp or 0).date()


def _by_day(charges: Iterable[Charge]) -> Counter[tuple[date, str]]:
    """Sums a daily bill by day and model. A day between its first and last that has no row gets a 0."""
    sums: Counter[tuple[date, str]] = Counter()
    for charge in charges:
        sums[_day_of(charge), charge.model] += charge.amount
        if len(sums) > MAX_DAILY_SUMS:
            raise BillError(Code.TOO_MANY_DAYS, limit=MAX_DAILY_SUMS)
    days = {day for day, _ in sums}
    first, last = min(days), max(days)
    for day in {first + timedelta(n) for n in range((last - first).days)} - days:
        sums[day, ""] = 0
    return sums


def _pages(charges: Iterable[Charge]) -> Iterator[list[Charge]]:
    rest = iter(charges)
    while page := list(islice(rest, 5 * PAGE)):
        yield page
