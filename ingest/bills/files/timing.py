"""When each row of one bill happened."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cached_property

from ingest.bills.errors import BillError, RowError
from ingest.bills.files import dates, headers, periods
from ingest.bills.files.columns import Columns
from ingest.bills.files.settings import Settings
from ingest.bills.files.table import Table, cell_at
from ingest.bills.messages import Code, Message, message

# `PST` and `local time` name a zone, though not one that is certain.
_UNCLEAR_ZONE = re.compile(
    r"\b(?:[PMCE][SD]?T|[BIJKM]ST|CES?T|AE[SD]T|HKT|SGT|[Ll]ocal|Pacific|Eastern|(?i:time ?zone:? \w{1,30}))\b"
)
# So may a remark on the column, as in `Date (Tokyo)`, unless it gives the format.
_REMARK = re.compile(r"(?<=[(\[（])(?![^)\]）]*(?:yy|jj|aa|iso|unix|epoch))[^)\]）]{3,40}", re.I)
_has_clock = re.compile(
    r":|[0-9]{10}|^[0-9]{5}[.,][0-9]|(?:[,. ][0-9]{3}){3}"
).search  # or is Unix time, or a part of a day


class Timing:
    def __init__(self, table: Table, columns: Columns, settings: Settings) -> None:
        self._table, self._columns, self._settings = table, columns, settings
        self.note: Message | None = None  # why a row's time was first left out
        self._zone = self._find_zone()

    def of_request(self, cells: list[str]) -> datetime | None:
        """A row with an id is matched by that, so it is kept without a time that is in doubt."""
        text = cell_at(cells, self._columns.time)
        try:
            return self._read(text, self._zone) if text else None
        except dates.AmbiguousDate as error:
            self.note = self.note or message(Code.AMBIGUOUS_TIMES, date=error.written)
        except RowError:
            self.note = self.note or message(Code.UNREADABLE_TIMES)
        return None

    def of_day(self, cells: list[str]) -> tuple[datetime, periods.Period]:
        """A daily bill's row needs its time, which gives the period that it charges for."""
        zone_name, end_text = cell_at(cells, self._columns.zone), cell_at(cells, self._columns.end)
        zone = _zone_named(zone_name) if zone_name and not self._settings.time_zone else self._zone
        try:
            time = self._read(cell_at(cells, self._columns.time), zone)
            end = self._read(end_text, zone) if end_text else None
        except dates.AmbiguousDate as error:
            raise BillError(Code.AMBIGUOUS_DATE, setting="dates", date=error.written) from None
        if end:
            return time, periods.stated_period(time, end, end_has_clock=bool(_has_clock(end_text)))
        if periods.is_round(time) and self._rows_start_days:
            return time, periods.Period(time, time + periods.DAY)
        return time, periods.day_around(time)

    def _read(self, text: str, zone: tzinfo) -> datetime:
        return dates.read_time(text, lambda: self._order, zone)

    def _find_zone(self) -> tzinfo:
        """The user's, or the one that the header or the title names, or else UTC."""
        if self._settings.time_zone:
            return _zone_named(self._settings.time_zone)
        column = cell_at(self._table.header, self._columns.time)[:100]
        for text in (column, self._table.title):
            if zone := dates.zone_in(text):
                return zone
            if self._columns.id is None and (unclear := _UNCLEAR_ZONE.search(text.replace("_", " "))):
                raise BillError(Code.UNKNOWN_ZONE, setting="time_zone", zone=unclear[0])
        if self._columns.id is None and self._columns.zone is None and (remark := _REMARK.search(column)):
            raise BillError(Code.UNKNOWN_ZONE, setting="time_zone", zone=remark[0])
        return UTC

    @cached_property
    def _order(self) -> str:
        """The user's choice, or the one order that the other dates are in. Empty if it is in doubt."""
        if self._settings.dates:
            return self._settings.dates
        positions = [position for position in (self._columns.time, self._columns.end) if position is not None]
        orders = {dates.date_order(text) for position in positions for text in self._table.column(position)} - {""}
        return orders.pop() if len(orders) == 1 else ""

    @cached_property
    def _rows_start_days(self) -> bool:
        """Whether the column is of starts, all at one time of day: 16:00 UTC, say, which is midnight in Beijing."""
        position = self._columns.time or 0
        if headers.bare(self._table.header[position]) not in headers.STARTS:
            return False
        clocks = set()
        for text in self._table.column(position):
            try:
                clocks.add(self._read(text, self._zone).time())
            except (RowError, dates.AmbiguousDate):
                continue
            if len(clocks) > 1:
                return False
        return True


def _zone_named(name: str) -> tzinfo:
    zone = dates.zone_in(name[:100])
    if zone is None:
        raise BillError(Code.UNKNOWN_ZONE, setting="time_zone", zone=name[:100])
    return zone
