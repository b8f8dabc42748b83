"""What billers call their columns."""

import re
from typing import NamedTuple

from ingest.bills.files.amounts import unit_in, without_unit
from ingest.bills.files.table import NOT_UTF8, BillError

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
_FIGURE = re.compile(r"\W?[0-9][-0-9.,:/ ]*").fullmatch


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
    """A column named only for its unit, such as Credits, is a cost."""
    return _plain(without_unit(name)) or ("cost" if unit_in(name) else "")


def count_known(names: list[str], picked: tuple[str, ...]) -> int:
    """Figures count against a row, since a summary above the table has known names too."""
    known = _KNOWN | {_plain(name) for name in picked if name}
    short = [name for name in names[:200] if 0 < len(name) < 100]
    count = sum(_plain(name) in known or _plain(without_unit(name)) in _COSTS for name in short)
    return min(count, 1) if any(map(_FIGURE, short)) else count


def is_summed(header: list[str]) -> bool:
    """Anthropic's and OpenAI's exports have one row for each group. Another bill with no ids may list equal calls."""
    return not {"usagedateutc", "amountvalue"}.isdisjoint(map(_plain, header))


def find(header: list[str], id_column: str, cost_column: str) -> Columns:
    names = list(map(_plain, header))

    def first(wanted: list[str]) -> int | None:
        return next((names.index(name) for name in wanted if name in names), None)

    def picked(name: str, setting: str) -> int:
        if (position := header.index(name) if name in header else first([_plain(name)])) is None:
            raise BillError(f"The file has no column {name!r}.", setting, header)
        return position

    cost = picked(cost_column, "cost_column") if cost_column else _cost(header)
    if "\ufffd" in header[cost] and not cost_column:
        raise BillError(NOT_UTF8)
    key, model = picked(id_column, "id_column") if id_column else first(_IDS), first(_MODELS)
    if key is None and (first(_DAYS) is None or (model is None and "amountvalue" not in names)):
        raise BillError("No column is known to hold the request's id. Choose it.", "id_column", header)
    if key == cost:
        raise BillError("The id and the cost cannot be one column.", "cost_column", header)
    if names[cost] and header.count(header[cost]) > 1:
        raise BillError(f"Two columns are named {header[cost]!r}. Rename or delete one.")
    byok = first(["byokusageinference"]) if names[cost] == "costtotal" else None
    return Columns(key, cost, byok, first(_DAYS if key is None else _TIMES), model, first(_UNITS), first(_KINDS))


def _cost(header: list[str]) -> int:
    """Of two with one name, the one in USD."""
    names = [_cost_name(name[:100]) for name in header]
    ranked = [(_COSTS.index(name), unit_in(header[n]) != "USD", n) for n, name in enumerate(names) if name in _COSTS]
    if not ranked:
        raise BillError("No column is known to hold the cost. Choose it.", "cost_column", header)
    return min(ranked)[2]
