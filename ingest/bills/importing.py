"""Stores, applies and removes bills, a page at a time so that ingest goes on. Each step is safe to repeat."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from hashlib import blake2b
from itertools import islice

from ingest.bills.files.reader import MAX_BILL_USD, BillReader, Charge
from ingest.bills.files.table import BillError
from ingest.bills.matching import LINE_COLUMNS, match, requests_named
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
    """Also returns whether the bill is new. It changes no request until `apply_bill`."""
    rows, amount, digest = _survey(provider, reader)
    with exclusive(f"bills-{project_id}") as held:
        if not held:
            raise BillError("Another bill is being read into this project. Try again when it is done.")
        for broken_off in Bill.objects.filter(project_id=project_id, state=Bill.State.READING):
            remove_bill(broken_off.pk)
        if known := Bill.objects.filter(project_id=project_id, digest=digest).first():
            if known.state == Bill.State.REMOVING:
                raise BillError("This bill is still being removed. Try again when it is gone.")
            return known, False
        days = _by_day(reader) if reader.daily else {}
        bill = Bill(project_id=project_id, provider=provider, name=name, digest=digest, daily=reader.daily)
        bill.rows, bill.amount, bill.imported_at = rows, amount, now()
        bill.reading, bill.problems, bill.bad_rows = reader.describe(), reader.problems, reader.bad_rows
        bill.save()
        for page in _pages(() if reader.daily else reader):
            with writing(project_id):
                lines = [
                    (bill.pk, c.number, project_id, c.request_id, c.timestamp, c.model, c.amount, "") for c in page
                ]
                sql.insert(BillLine, LINE_COLUMNS, lines)
        with writing(project_id):
            BillDay.objects.bulk_create(BillDay(bill=bill, day=d, model=m, amount=a) for (d, m), a in days.items())
            bill.state = Bill.State.READY if bill.daily else Bill.State.MATCHING
            bill.save(update_fields=["state"])
    return bill, True


def apply_bill(bill_id: int, progress: Progress = jobs.progress) -> None:
    matching = Bill.objects.filter(pk=bill_id, state=Bill.State.MATCHING)
    lines, last = BillLine.objects.filter(bill_id=bill_id).order_by("number"), 0
    while bill := matching.first():
        progress(bill.matched + bill.unmatched + bill.replaced, bill.rows)
        if not (page := list(lines.filter(number__gt=last).values_list("number", "request_id", "state")[:PAGE])):
            matching.update(state=Bill.State.READY)
            return
        last, costing = page[-1][0], Costing(book.current())
        with writing(bill.project_id) as project:
            match(project, {name for _, name, state in page if not state}, costing)


def remove_bill(bill_id: int) -> None:
    """Its requests get back the charge of an earlier bill, or the one that their reports gave, or none."""
    if not (bill := Bill.objects.filter(pk=bill_id).first()):
        return
    if bill.state != Bill.State.READING:
        Bill.objects.filter(pk=bill_id).update(state=Bill.State.REMOVING)
    lines, last, done = BillLine.objects.filter(bill_id=bill_id).order_by("number"), 0, 0
    while page := list(lines.filter(number__gt=last).values_list("number", "request_id")[:PAGE]):
        last, ids, costing = page[-1][0], {name for _, name in page}, Costing(book.current())
        with writing(bill.project_id) as project:
            sql.delete(BillLine, ("bill_id", "number"), [(bill_id, number) for number, _ in page])
            match(project, ids, costing, requests_named(project.id, ids))
        jobs.progress(done := done + len(page), bill.rows)
    bill.delete()


def _survey(provider: str, reader: BillReader) -> tuple[int, int, str]:
    """The number of charges, their sum, and a digest that is the same in any order and any spelling."""
    rows = amount = size = digest = 0
    for charge in _each_once(reader) if reader.distinct else reader:
        what = (_day_of(charge), charge.model.lower()) if reader.daily else charge.request_id
        digest += int.from_bytes(blake2b(f"{provider}\n{what}\n{charge.amount}".encode(), digest_size=16).digest())
        rows, amount, size = rows + 1, amount + charge.amount, size + abs(charge.amount)
    if not rows:
        raise BillError(" ".join(["The file has no charge that can be read.", *reader.problems[:3]]))
    if size > MAX_BILL_USD * TICKS_PER_USD:
        raise BillError(f"The bill comes to over {MAX_BILL_USD:,} USD. Check its cost column and its unit.", "rate")
    return rows, amount, f"{digest:x}"


def _each_once(reader: BillReader) -> Iterator[Charge]:
    """Overlapping exports that were pasted together repeat whole rows. The reader passes over those from now on."""
    seen, rows_of_id = set[int](), bytearray(2**23)  # by hash, which keeps them small
    for charge in reader:
        rows_of_id[slot := hash(charge.request_id) % len(rows_of_id)] += bool(charge.request_id)
        if rows_of_id[slot] > MAX_ROWS_FOR_ID:
            many = f"Line {charge.number}: over {MAX_ROWS_FOR_ID} rows have this id"
            raise BillError(f"{many}, so it names no request. Choose the column.", "id_column", reader.table.header)
        if charge.row in seen:
            reader.repeats.add(charge.number)
        else:
            seen.add(charge.row)
            yield charge


def _day_of(charge: Charge) -> date:
    return moment(charge.timestamp or 0).date()


def _by_day(charges: Iterable[Charge]) -> Counter[tuple[date, str]]:
    """A day that the bill skips cost nothing."""
    sums: Counter[tuple[date, str]] = Counter()
    for charge in charges:
        sums[_day_of(charge), charge.model] += charge.amount
        if len(sums) > MAX_DAILY_SUMS:
            raise BillError(f"A daily bill holds at most {MAX_DAILY_SUMS:,} pairs of a day and a model.")
    days = {day for day, _ in sums}
    first, last = min(days), max(days)
    for day in {first + timedelta(n) for n in range((last - first).days)} - days:
        sums[day, ""] = 0
    return sums


def _pages(charges: Iterable[Charge]) -> Iterator[list[Charge]]:
    rest = iter(charges)
    while page := list(islice(rest, 5 * PAGE)):
        yield page
