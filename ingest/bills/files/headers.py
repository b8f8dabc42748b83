"""What billers call their columns. Each list is in order of preference, and written as `plain` leaves a name."""

import re

from ingest.bills.files.units import normalized, unit_in, without_unit

IDS = """generationid requestid xrequestid reqid responseid upstreamrequestid providerrequestid upstreamid completionid
    messageid callid 请求id 请求编号 request id""".split()  # noqa: SIM905

# What was really charged. One of these settles it, whatever other money a file holds.
BILLED = """costtotal billedcost billedamount amountbilled amountcharged actualcost costtoyou
    amountvalue""".split()  # noqa: SIM905
COSTS = """totalcost cost billed totalamount amount charge charged totalcharge spend spent totalspend totalprice price
    total fee used quota 费用 花费 消费 金额 消费金额 额度""".split()  # noqa: SIM905
MAY_COUNT_TOKENS = ["amount", "totalamount", "total", "used"]
QUANTITIES = ["quantity", "qty", "units", "count", "数量"]

STARTS = """starttimeiso starttime startingat startdate periodstart chargeperiodstart usagestarttime usagestartdate
    bucketstart start from 开始时间""".split()  # noqa: SIM905
ENDS = """endtimeiso endtime endingat enddate periodend chargeperiodend usageendtime usageenddate bucketend end to
    结束时间""".split()  # noqa: SIM905
DAYS = ["usagedateutc", "utcdate", *STARTS, "usagedate", "dateutc", "date", "day", "日期"]
TIMES = ["createdat", "timestamp", "timestamputc", "datetime", "created", "timeutc", "time", "时间", *DAYS]
ZONES = ["timezone", "tz", "utcoffset", "时区"]

MODELS = ["model", "modelpermaslug", "modelname", "modelid", "lineitem", "模型", "模型名称"]
CURRENCIES = """amountcurrency currency billingcurrency currencycode costcurrency ccy währung waehrung devise moneda
    moeda valuta 币种 货币 通貨""".split()  # noqa: SIM905
KINDS = """transactiontype chargetype chargecategory entrytype recordtype type kind typ tipo buchungsart 类型 交易类型
    账单类型 收支类型 收支 debitcredit drcr direction""".split()  # noqa: SIM905
# Whose usage a daily row is. Ids come first, since a name can change between two exports.
ACCOUNTS = """apikeyid workspaceid projectid workspace project projectname apikey apikeyname organizationid accountid
    userid""".split()  # noqa: SIM905

_KNOWN = {*IDS, *BILLED, *COSTS, *TIMES, *MODELS}
_is_figure = re.compile(r"\W?[0-9][-0-9.,:/ ]*").fullmatch
# A column that the customer fills, or that groups many requests: its cells say nothing about money or one request.
is_label = re.compile(
    r"^(?!.*(?:currency|type$|amount|total|cost)).*(?:user|email|key|^app|project|workspace|organi[sz]ation|^org(?:id)?$|account|team|tenant|customer|member|^tags?$"
    r"|feature|language|session|conversation|agent|automation|channel|group|^token(?:id|name)$|sku|invoice|model"
    r"|^name$|用户|令牌|分组|渠道)"
).search
is_named_like_id = re.compile(r"\b(?:id|uuid|guid|ref|reference|trace|txn)\b|[编单]号|流水号").search
# `Net cost` or `amount_due` may be what was charged, where `input_cost` and `list_price` are not.
_is_money = re.compile(r"cost|amount|charge|price|total|spend|fee|^(?:net|gross|paid|due)$|金额|费用|实付|应付").search
_is_adjusted = re.compile(
    r"\b(?:net|gross|final|discounted|after|paid|due|payable|invoiced|effective|adjusted|actual|real|billable|billed"
    r"|charged|incl|including|with|grand)\b|实付|实际|实扣|应付|折后"
).search


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def words(name: str) -> str:
    """`traceId` and `Trace_ID` both give `trace id`."""
    return " ".join(re.findall(r"[^\W_]+", normalized(name[:100])))


def bare(name: str) -> str:
    """Without any remark or time zone: `Date (UTC+8)` gives `date`."""
    return plain(re.sub(r"[(\[（].*|(?:UTC|GMT) ?[-+].*", "", name[:100]))


def cost_name(name: str) -> str:
    """`Total Cost (EUR)` gives `totalcost`. A column named only for its unit, such as `Credits`, gives `cost`."""
    if rest := plain(without_unit(name[:100])):
        return rest
    return "cost" if unit_in(name[:100]) else ""


def is_adjusted_cost(name: str) -> bool:
    name = words(without_unit(name[:100]))
    return bool(_is_money(name) and _is_adjusted(name)) and "token" not in name


def count_known(names: list[str], picked: tuple[str, ...]) -> int:
    """How many of a row's cells are column names that we know, or that the user picked. The header has the most.

    A row that also holds a figure counts as 1 at most, since it is a summary such as `Date:, 2026-08-31, Total:, $5`.
    """
    known = _KNOWN | {plain(name) for name in picked if name}
    short = [name for name in names[:200] if 0 < len(name) < 100]
    count = sum(not known.isdisjoint((plain(name), bare(name), plain(without_unit(name)))) for name in short)
    return min(count, 1) if any(map(_is_figure, short)) else count
