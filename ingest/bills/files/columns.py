"""Decides which column holds what. Where two answers would give different money, it asks."""

import re
from itertools import islice
from typing import NamedTuple

from ingest.bills.errors import BillError
from ingest.bills.files import headers
from ingest.bills.files.amounts import is_amount
from ingest.bills.files.kinds import Kind, kind_of
from ingest.bills.files.settings import NONE
from ingest.bills.files.table import Table
from ingest.bills.files.units import unit_in
from ingest.bills.messages import Code

MAX_COLUMNS = 200
_SAMPLE_ROWS = 200
_is_nothing = re.compile(r"[\W0]*|false|no?", re.I).fullmatch
_is_whole = re.compile(r"[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+|[0-9]{4,}\.0").fullmatch
_is_id = re.compile(r"(?=.*[0-9])(?:(?=.*[A-Za-z])[-\w]{8,}|[0-9]{15,})", re.ASCII).fullmatch
_is_issued_id = re.compile(r"(?:req|msg|resp|gen|chatcmpl|call)[-_]\w|[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}").match


class Columns(NamedTuple):
    """Positions in a row. A bill with no ids charges by the day."""

    id: int | None
    cost: int
    tokens: int | None  # if there is one, `cost` is the price of one token
    byok: int | None  # what the model's maker charged the caller's own key, beside OpenRouter's fee
    time: int | None
    end: int | None
    zone: int | None
    model: int | None
    currency: int | None
    kind: int | None  # says whether a row is a refund
    accounts: list[int]
    others: list[int]  # with no use of their own, though a cell may name a currency or a refund


def find(table: Table, id_column: str, cost_column: str) -> Columns:
    """Finds each column by its usual names. The user may name the id's and the cost's."""
    header = table.header
    if len(header) > MAX_COLUMNS:
        raise BillError(Code.TOO_MANY_COLUMNS, limit=MAX_COLUMNS)
    names = [headers.bare(name) for name in header]
    cost, tokens = _cost_and_tokens(table, names, cost_column)
    if names[cost] and header.count(header[cost]) > 1:
        raise BillError(Code.DUPLICATE_COLUMN, column=header[cost])

    model, day = _first(names, headers.MODELS), _first(names, headers.DAYS)
    could_be_daily = day is not None and (model is not None or "amountvalue" in names)
    if id_column == NONE and NONE not in header:
        request_id, day = None, _first(names, headers.DAYS + headers.TIMES)
        if day is None:
            raise BillError(Code.NO_DAY_COLUMN, setting="id_column", choices=header)
    elif id_column:
        request_id = _picked(header, id_column, "id_column")
    else:
        request_id = _id_position(table, names, cost, could_be_daily)
    if request_id == cost:
        raise BillError(Code.SAME_COLUMN, setting="cost_column", choices=header)

    time = day if request_id is None else _first(names, headers.TIMES)
    byok = _first(names, ["byokusageinference"]) if names[cost] == "costtotal" else None
    currency, kind = _first(names, headers.CURRENCIES), _first(names, headers.KINDS)
    end, zone = _first(names, headers.ENDS), _first(names, headers.ZONES)
    used = (request_id, cost, tokens, byok, time, end, zone, model, currency, kind)
    accounts = [names.index(name) for name in headers.ACCOUNTS if name in names]
    others = [position for position, name in enumerate(names) if position not in used and not headers.is_label(name)]
    return Columns(*used, accounts, others)


def _first(names: list[str], wanted: list[str]) -> int | None:
    for name in wanted:
        if name in names:
            return names.index(name)
    return None


def _picked(header: list[str], column: str, setting: str) -> int:
    """The column that the user named, exactly or else in any case and spacing."""
    if column in header:
        return header.index(column)
    position = _first([headers.plain(name) for name in header], [headers.plain(column)])
    if position is None:
        raise BillError(Code.NO_SUCH_COLUMN, setting=setting, choices=header, column=column)
    return position


def _cost_and_tokens(table: Table, names: list[str], cost_column: str) -> tuple[int, int | None]:
    """In DeepSeek's `amount-*.csv`, `amount` counts tokens and `price` is for one of them."""
    picked = _picked(table.header, cost_column, "cost_column") if cost_column else None
    if {"price", "amount", "type"} <= set(names) and (picked is None or names[picked] in ("price", "amount")):
        types = islice(filter(None, table.column(names.index("type"))), _SAMPLE_ROWS)
        has_cost = any(headers.cost_name(name) in ("cost", *headers.BILLED) for name in table.header)
        if not has_cost and any(text.lower().endswith(("_tokens", "request_count")) for text in types):
            return names.index("price"), names.index("amount")
    if picked is not None:
        return picked, None
    cost = _cost_position(table)
    _check_is_whole_charge(table, cost)
    return cost, None


def _cost_position(table: Table) -> int:
    header = table.header
    names = [headers.cost_name(name) for name in header]
    known = [position for position, name in enumerate(names) if name in headers.BILLED + headers.COSTS]
    if not known:
        raise BillError(Code.NO_COST_COLUMN, setting="cost_column", choices=header)
    adjusted = [position for position, name in enumerate(header) if headers.is_adjusted_cost(name)]
    candidates = _with_amounts(table, sorted({*known, *adjusted})) or known[:1]
    candidates = [position for position in candidates if names[position] in headers.BILLED] or candidates

    in_usd = [position for position in candidates if unit_in(header[position]) == "USD"]
    usd_names = {names[position] for position in in_usd}  # of `cost_cny` and `cost_usd`, the second will do
    cost, *rivals = [position for position in candidates if position in in_usd or names[position] not in usd_names]
    rivals = [rival for rival in rivals if header[rival] != header[cost] and _differ(table, cost, rival)]
    if rivals:
        columns = ", ".join(repr(header[position]) for position in (cost, *rivals))
        raise BillError(Code.SEVERAL_COSTS, setting="cost_column", choices=header, columns=columns)
    return cost


def _check_is_whole_charge(table: Table, cost: int) -> None:
    """The only column of money may still not be what each row was charged."""
    header, names = table.header, [headers.cost_name(name) for name in table.header]
    if names[cost] == "price" and not set(names).isdisjoint(headers.QUANTITIES):
        raise BillError(Code.MAY_BE_UNIT_PRICE, setting="cost_column", choices=header, column=header[cost])
    if headers.plain(header[cost]) in headers.MAY_COUNT_TOKENS and _holds_counts(table, cost):
        raise BillError(Code.MAY_BE_COUNTS, setting="cost_column", choices=header, column=header[cost])
    for position, name in enumerate(header):
        is_refunds = position != cost and kind_of(headers.words(name)) is Kind.REFUND
        if is_refunds and not all(map(_is_nothing, table.column(position))):
            raise BillError(Code.REFUND_COLUMN, setting="cost_column", choices=header, column=name)


def _with_amounts(table: Table, positions: list[int]) -> list[int]:
    """Leaves out a column that is blank, or that holds words, as `billed` may hold `yes`."""
    return [position for position in positions if any(map(is_amount, filter(None, table.column(position))))]


def _differ(table: Table, one: int, other: int) -> bool:
    if unit_in(table.header[one]) != unit_in(table.header[other]):
        return True
    return any(a != b for a, b in zip(table.column(one), table.column(other), strict=True))


def _holds_counts(table: Table, position: int) -> bool:
    """Whether it holds only whole numbers, and some in the thousands, with no currency beside them.

    A `unit` column that says `tokens` settles it.
    """
    unit = _first([headers.bare(name) for name in table.header], ["unit"])
    if unit is not None and any("token" in cell.lower() for cell in islice(table.column(unit), _SAMPLE_ROWS)):
        return True
    if any(headers.bare(name) in headers.CURRENCIES for name in table.header):
        return False
    has_thousands = False
    for cell in filter(None, table.column(position)):
        if not _is_whole(cell):
            return False
        has_thousands = has_thousands or len(cell) > 3
    return has_thousands


def _id_position(table: Table, names: list[str], cost: int, could_be_daily: bool) -> int | None:
    """A column named only `id` may number the rows, so it too gives way to a question."""
    known = _first(names, headers.IDS)
    if known is None and not could_be_daily:
        raise BillError(Code.NO_ID_COLUMN, setting="id_column", choices=table.header)
    if known is None or names[known] == "id":
        for position, name in enumerate(table.header):
            if position not in (known, cost) and _looks_like_ids(table, position):
                raise BillError(Code.MAY_BE_IDS, setting="id_column", choices=table.header, column=name)
    return known


def _looks_like_ids(table: Table, position: int) -> bool:
    name = table.header[position]
    if headers.is_label(headers.bare(name)) or headers.bare(name) in headers.TIMES + headers.ENDS + headers.MODELS:
        return False
    cells = [cell for cell in islice(table.column(position), _SAMPLE_ROWS) if cell]
    if not cells or len(set(cells)) * 3 < len(cells):  # a request may have a few rows, but not many
        return False
    if headers.is_named_like_id(headers.words(name)) or any(map(_is_issued_id, cells)):
        return True
    is_kind = headers.bare(name).endswith(("type", "kind", "tier", "window"))  # such as input_cache_write_5m
    return not is_kind and all(_is_id(cell[:200]) for cell in cells)
