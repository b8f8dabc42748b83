"""What billers call their columns."""

import re
from typing import NamedTuple

from ingest.bills.errors import BillError
from ingest.bills.files.amounts import unit_in, without_unit
from ingest.bills.messages import Code

# Each in order of preference, written as `_plain` leaves it.
_IDS = """generationid requestid xrequestid reqid responseid upstreamrequestid providerrequestid upstreamid completionid
    messageid callid request id 请求id 请求编号""".split()  # noqa: SIM905
_COSTS = """costtotal billedcost billedamount billed amountbilled totalcost actualcost cost amountvalue totalamount
    amount charge charged totalcharge amountcharged spend spent totalspend totalprice price total fee used quota
    费用 花费 消费 金额 消费金额 额度""".split()  # noqa: SIM905
_DAYS = ["usagedateutc", "starttimeiso", "starttime", "usagedate", "dateutc", "date", "day", "日期"]
_TIMES = ["createdat", "timestamp", "timestamputc", "datetime", "created", "timeutc", "time", "时间", *_DAYS]
_MODELS = ["model", "modelpermaslug", "modelname", "modelid", "lineitem", "模型", "模型名称"]
_UNITS = ["amountcurrency", "currency", "billingcurrency", "currencycode", "costcurrency", "币种", "货币"]
_KINDS = ["transactiontype", "chargetype", "type", "kind", "类型"]
_KNOWN = {*_IDS, *_COSTS, *_TIMES, *_MODELS}
_is_figure = re.compile(r"\W?[0-9][-0-9.,:/ ]*").fullmatch


class Columns(NamedTuple):
    """Positions in a row. A bill with no ids charges by the day."""

    id: int | None
    cost: int
    byok: int | None  # what the model's maker charged the caller's own key, beside OpenRouter's fee
    time: int | None
    model: int | None
    unit: int | None
    kind: int | None  # says whether a row is a refund


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _cost_name(name: str) -> str:
    """`Total Cost (EUR)` gives `totalcost`. A column named only for its unit, such as `Credits`, gives `cost`."""
    if rest := _plain(without_unit(name)):
        return rest
    return "cost" if unit_in(name) else ""


def count_known(names: list[str], picked: tuple[str, ...]) -> int:
    """How many of a row's cells are column names that we know, or that the user picked. The header has the most.

    A row that also holds a figure counts as 1 at most, since it is a summary such as `Date:, 2026-08-31, Total:, $5`.
    """
    known = _KNOWN | {_plain(name) for name in picked if name}
    short = [name for name in names[:200] if 0 < len(name) < 100]
    count = sum(_plain(name) in known or _plain(without_unit(name)) in _COSTS for name in short)
    return min(count, 1) if any(map(_is_figure, short)) else count


def is_grouped(header: list[str]) -> bool:
    """Whether this is Anthropic's or OpenAI's export, which has one row for each group, so that equal rows are copies.

    Another bill with no ids may list two equal calls.
    """
    return not {"usagedateutc", "amountvalue"}.isdisjoint(map(_plain, header))


def find(header: list[str], id_column: str, cost_column: str) -> Columns:
    """Finds each column by its usual names. The user may name the id's and the cost's."""
    names = [_plain(name) for name in header]
    if cost_column:
        cost = _picked(header, cost_column, "cost_column")
    else:
        cost = _cost_position(header)
        if "\ufffd" in header[cost]:
            raise BillError(Code.NOT_UTF8)
    request_id = _picked(header, id_column, "id_column") if id_column else _first(names, _IDS)
    model = _first(names, _MODELS)
    time = _first(names, _DAYS if request_id is None else _TIMES)

    could_be_daily = time is not None and (model is not None or "amountvalue" in names)
    if request_id is None and not could_be_daily:
        raise BillError(Code.NO_ID_COLUMN, setting="id_column", header=header)
    if request_id == cost:
        raise BillError(Code.SAME_COLUMN, setting="cost_column", header=header)
    if names[cost] and header.count(header[cost]) > 1:
        raise BillError(Code.DUPLICATE_COLUMN, column=header[cost])
    byok = _first(names, ["byokusageinference"]) if names[cost] == "costtotal" else None
    return Columns(request_id, cost, byok, time, model, _first(names, _UNITS), _first(names, _KINDS))


def _first(names: list[str], wanted: list[str]) -> int | None:
    for name in wanted:
        if name in names:
            return names.index(name)
    return None


def _picked(header: list[str], column: str, setting: str) -> int:
    """The column that the user named, exactly or else in any case and spacing."""
    if column in header:
        return header.index(column)
    position = _first([_plain(name) for name in header], [_plain(column)])
    if position is None:
        raise BillError(Code.NO_SUCH_COLUMN, setting=setting, header=header, column=column)
    return position


def _cost_position(header: list[str]) -> int:
    """The cost column with the most preferred name. Of `cost_cny` and `cost_usd`, it is the one in USD."""
    names = [_cost_name(name[:100]) for name in header]
    positions = [position for position, name in enumerate(names) if name in _COSTS]
    if not positions:
        raise BillError(Code.NO_COST_COLUMN, setting="cost_column", header=header)
    return min(positions, key=lambda position: (_COSTS.index(names[position]), unit_in(header[position]) != "USD"))
