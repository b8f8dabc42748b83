"""What a whole file comes to. It is worked out, and can be shown, before anything is stored."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b

from ingest.bills.errors import BillError
from ingest.bills.files.kinds import Kind
from ingest.bills.files.periods import Period, gaps
from ingest.bills.files.reader import MAX_BILL_USD, BillReader, Charge
from ingest.bills.messages import Code, Message, message
from ingest.models import Bill, BillDay
from ingest.models.bills import BillUnit
from pricing.money import TICKS_PER_USD, usd_text
from pricing.times import microseconds, moment

FIRST_ROWS = 100
MAX_DAILY_SUMS = 200_000
MAX_ROWS_FOR_ID = 100  # an id's rows are settled together, in memory


class DailySums:
    """A daily bill's charges, by period, model and account."""

    def __init__(self) -> None:
        self._amounts: Counter[tuple[Period, str, str]] = Counter()
        self._rounded_rows: Counter[tuple[Period, str, str]] = Counter()
        self._with_included: set[tuple[Period, str, str]] = set()

    def add(self, period: Period, charge: Charge) -> None:
        key = period, charge.model, charge.account
        self._amounts[key] += charge.amount
        if charge.kind is Kind.NO_CHARGE:
            self._with_included.add(key)
        else:
            self._rounded_rows[key] += 1
        if len(self._amounts) > MAX_DAILY_SUMS:
            raise BillError(Code.TOO_MANY_DAYS, limit=MAX_DAILY_SUMS)

    @property
    def periods(self) -> list[Period]:
        return sorted({period for period, _, _ in self._amounts})

    def rows(self, bill: Bill, rounding: int) -> Iterator[BillDay]:
        """A day between the first and the last that has no row gets a 0."""
        quiet = [(period, "", "") for period in gaps(self.periods)] if self._amounts else []
        for key in (*self._amounts, *quiet):
            period, model, account = key
            yield BillDay(
                bill=bill,
                day=period.day,
                start=microseconds(period.start),
                end=microseconds(period.end),
                account=account,
                model=model,
                amount=self._amounts[key],
                rounding=self._rounded_rows[key] * rounding,
                has_included=key in self._with_included,
            )


class Summary:
    """Reads the whole file, and raises `BillError` if it cannot be imported as it is."""

    def __init__(self, provider: str, reader: BillReader) -> None:
        self.provider, self.reader = provider, reader
        self.rows = self.amount = 0
        self.first_rows: list[Charge] = []
        self.days = DailySums()
        self.repeated = self._repeated_amount = self._first_repeat = 0
        # Each digest is a sum of the charges' hashes, so a file that was sorted or saved again has the same one.
        self._digest = self._old_digest = self._old_digest_of_repeats = 0
        self._read()
        self.notes = [*reader.notes(), *self._notes()]

    @property
    def unit(self) -> BillUnit:
        return BillUnit.of(self.notes)

    @property
    def digest(self) -> str:
        return f"{self._digest:x}"

    @property
    def old_digests(self) -> list[str]:
        """Those that version 0.1.0 may have stored. It knew only UTC days, and left most repeated rows out."""
        return [f"{self._old_digest:x}", f"{self._old_digest - self._old_digest_of_repeats:x}"]

    def _read(self) -> None:
        seen: set[int] = set()
        rows_per_id = bytearray(2**23)  # indexed by the id's hash, so that memory does not grow with the ids
        charged = refunded = 0
        has_negative_charge = False
        for charge in self.reader:
            self._add(charge, is_repeat=charge.row_hash in seen)
            seen.add(charge.row_hash)
            if charge.amount >= 0:
                charged += charge.amount
            else:
                refunded -= charge.amount
                has_negative_charge |= charge.kind is Kind.CHARGE or (self.reader.daily and charge.kind is Kind.UNKNOWN)
            if charge.request_id:
                slot = hash(charge.request_id) % len(rows_per_id)
                rows_per_id[slot] += 1
                if rows_per_id[slot] > MAX_ROWS_FOR_ID:
                    header = self.reader.table.header
                    raise BillError(
                        Code.COMMON_ID, setting="id_column", choices=header, line=charge.number, limit=MAX_ROWS_FOR_ID
                    )
        if not self.rows:
            raise BillError(Code.NO_CHARGES, problems=self.reader.problems[:3])
        if charged + refunded > MAX_BILL_USD * TICKS_PER_USD:
            raise BillError(Code.TOTAL_TOO_LARGE, setting="rate", limit=MAX_BILL_USD)
        if has_negative_charge and not charged and not self.reader.settings.negative:  # as on a bank statement
            raise BillError(Code.ALL_NEGATIVE, setting="negative")

    def _add(self, charge: Charge, *, is_repeat: bool) -> None:
        self.rows += 1
        self.amount += charge.amount
        if len(self.first_rows) < FIRST_ROWS:
            self.first_rows.append(charge)
        if period := charge.period:
            self.days.add(period, charge)
            model = charge.model.lower()
            old_hash = self._hash((moment(charge.timestamp or 0).date(), model), charge)
            self._digest += self._hash((*map(microseconds, period), model, charge.account), charge)
        else:
            old_hash = self._hash(charge.request_id, charge)
            self._digest += old_hash
        self._old_digest += old_hash
        if is_repeat:
            self._old_digest_of_repeats += old_hash
        if is_repeat and charge.amount:
            self.repeated += 1
            self._repeated_amount += charge.amount
            self._first_repeat = self._first_repeat or charge.number

    def _hash(self, key: object, charge: Charge) -> int:
        return int.from_bytes(blake2b(f"{self.provider}\n{key}\n{charge.amount}".encode(), digest_size=16).digest())

    def _notes(self) -> Iterator[Message]:
        if self.reader.daily:
            zones = dict.fromkeys(str(period.start.tzinfo) for period in self.days.periods)
            yield message(Code.TIME_ZONE, zone=", ".join(list(zones)[:3]))
        if self.repeated:
            amount = usd_text(self._repeated_amount)
            yield message(Code.REPEATED_ROWS, count=self.repeated, amount=amount, first_line=self._first_repeat)
        if totals := self.reader.stated_totals:
            leeway = self.reader.rounding * self.rows + TICKS_PER_USD // 100
            if all(abs(total - self.amount) > leeway for total in (*totals, sum(totals))):  # they may be subtotals
                yield message(Code.TOTAL_DIFFERS, stated=usd_text(totals[-1]), amount=usd_text(self.amount))
