"""A row of new-api's log, or of one-api's, which it grew from."""

import re
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from msgspec import DecodeError, Struct, json, structs

from ingest.calls.event import EventError
from ingest.calls.relay_row import RelayRow, RowKind, Software, by_ratio
from ingest.sources.labels import fitted
from ingest.sources.relays.rows import Call, Count, Special, name_hash, read_fields
from ingest.times import parse_time
from pricing.usage import Usage

_TOP_UP, _CONSUME, _ADMIN, _SYSTEM, _ERROR, _REFUND, _SIGN_IN = range(1, 8)
_QUOTA_PER_PICTURE = 1000  # at a model ratio of 1, in one-api
_TOOLS = ("web_search", "file_search", "image_generation_call", "tool_surcharges")
_MEDIA = ("image", "audio", "ws", "audio_input_seperate_price")  # so spelled
_NUMBER = r"(\d{1,6}\.\d{1,10})"
_RATIOS = re.compile(rf"{_NUMBER} ?× ?{_NUMBER}(?: ?× ?{_NUMBER})?")  # model, group and completion
_NAMED_RATIOS = [re.compile(rf"{name}倍率 ?{_NUMBER}") for name in ("模型", "分组", "补全")]  # in older versions


class Row(Struct, kw_only=True):
    type: int
    created_at: Any
    quota: Decimal
    model_name: str = ""
    token_name: str = ""
    group: str = ""
    request_id: str | int = ""
    prompt_tokens: Count = 0
    completion_tokens: Count = 0
    use_time: Count | None = None  # seconds
    elapsed_time: Count | None = None  # one-api's, in milliseconds
    is_stream: bool = False
    content: str = ""
    other: str | dict[str, Any] | None = None


class Other(Struct):
    """new-api's details of a row. A price of -1 is none."""

    model_ratio: Decimal | None = None
    group_ratio: Decimal | None = None  # a user's own ratio is already in it
    completion_ratio: Decimal | None = None
    model_price: Decimal | None = None
    cache_tokens: Count | None = None
    cache_ratio: Decimal | None = None
    cache_creation_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cache_creation_ratio: Decimal | None = None
    cache_creation_tokens_5m: Count = 0
    cache_creation_ratio_5m: Decimal | None = None
    cache_creation_tokens_1h: Count = 0
    cache_creation_ratio_1h: Decimal | None = None
    web_search_call_count: Count = 0
    claude: bool = False
    usage_semantic: str = ""
    upstream_model_name: str = ""
    billing_mode: str = ""
    billing_source: str = ""
    violation_fee: Any = None


def read(fields: dict[str, Any], quota_per_dollar: int) -> Call | Special:
    """A row that is no call gives only what it is. Raises `EventError`."""
    given = read_fields(fields, Row)
    is_one_api = given.other is None and given.use_time is None
    if given.type == _TOP_UP:
        return Special.TOP_UP
    if given.type in (_ADMIN, _SYSTEM, _SIGN_IN) or (is_one_api and given.type == _ERROR):  # there, a channel test
        return Special.NOTICE
    if given.type not in (_CONSUME, _ERROR, _REFUND):
        raise EventError(_("type: {number} is not a known type of row").format(number=given.type))
    if not (logged_at := parse_time(given.created_at)):
        raise EventError(_("{field}: the time cannot be read").format(field="created_at"))
    row = RelayRow(
        software=Software.ONE_API if is_one_api else Software.NEW_API,
        request_id=fitted(given.request_id),
        logged_at=logged_at,
        model=fitted(given.model_name),
        key=name_hash(given.token_name),
        group=name_hash(given.group),
        tokens=Usage(),
        amount=given.quota,
        quota_per_dollar=quota_per_dollar,
    )
    duration_ms = given.elapsed_time if given.use_time is None else given.use_time * 1000
    call = Call(row, duration_ms, given.is_stream, [])
    if given.type == _REFUND or given.quota < 0:
        row.kind, row.amount = RowKind.REFUND, -abs(given.quota)
        return call._replace(specials=[Special.REFUND])
    if given.type == _ERROR:
        row.kind = RowKind.ERROR
        return call._replace(specials=[Special.ERROR], failed=True)
    if is_one_api:
        _add_one_api_terms(row, given)
        return call._replace(specials=[] if row.price_per_call is None else [Special.PER_CALL])
    details = _details(given.other)
    other = read_fields(details, Other)
    if other.violation_fee:
        return call._replace(specials=[Special.PENALTY], failed=True)
    _add_terms(row, other)
    if row.price_per_call is None and None in (fields.get("prompt_tokens"), fields.get("completion_tokens")):
        raise EventError(_("it needs prompt_tokens and completion_tokens"))  # as 0, it would look overcharged
    row.tokens = _tokens(row, given, other)
    row.has_extras = any(details.get(name) for name in (*_TOOLS, *_MEDIA))
    return call._replace(specials=_specials(row, other))


def _details(other: str | dict[str, Any] | None) -> dict[str, Any]:
    if not isinstance(other, str):
        return other or {}
    try:
        return json.decode(other or "null", type=dict[str, Any] | None) or {}
    except (DecodeError, RecursionError, UnicodeError):
        raise EventError(_("other: it is not a JSON object")) from None


def _stated(ratio: Decimal | None) -> Decimal | None:
    return None if ratio is None or ratio < 0 else ratio


def _add_terms(row: RelayRow, other: Other) -> None:
    row.multiplier, row.upstream_model = _stated(other.group_ratio), fitted(other.upstream_model_name)
    if other.billing_mode == "tiered_expr":  # its ratios are all 0
        return
    if _stated(other.model_price) or (other.model_price == 0 and not other.model_ratio):
        row.price_per_call = other.model_price
        return
    ratios = {
        "output": other.completion_ratio,
        "cache_read": other.cache_ratio,
        "cache_write": other.cache_creation_ratio_5m or other.cache_creation_ratio,
        "cache_write_1h": other.cache_creation_ratio_1h,
    }
    row.model_ratio = _stated(other.model_ratio)
    row.ratios = {item: ratio for item, ratio in ratios.items() if ratio is not None and ratio >= 0}


def _tokens(row: RelayRow, given: Row, other: Other) -> Usage:
    """`prompt_tokens` leaves out the cached tokens if the relay's upstream spoke Anthropic's protocol."""
    short, hour = other.cache_creation_tokens_5m, other.cache_creation_tokens_1h
    totals = [count for count in (other.cache_creation_tokens, other.cache_write_tokens) if count is not None]
    beside = Usage(given.prompt_tokens, other.cache_tokens, max(totals, default=None), given.completion_tokens)
    if short or hour:
        beside.cache_write, beside.parts = max([*totals, short + hour]), {"cache_write_1h": hour}
    if other.web_search_call_count:
        beside.parts = beside.parts | {"web_search": other.web_search_call_count}
    cached = beside.input - given.prompt_tokens
    if other.claude or other.usage_semantic == "anthropic" or cached > given.prompt_tokens:
        return beside
    inside = structs.replace(beside, uncached_input=given.prompt_tokens - cached)
    if _explains_quota(row, inside) != _explains_quota(row, beside):
        return inside if _explains_quota(row, inside) else beside
    return beside if short or hour else inside


def _explains_quota(row: RelayRow, tokens: Usage) -> bool:
    if row.model_ratio is None or row.multiplier is None:
        return False
    weighted = sum(count * row.ratios.get(item, Decimal(1)) for item, count in by_ratio(tokens).items())
    return abs(weighted * row.model_ratio * row.multiplier - row.amount) <= 1


def _specials(row: RelayRow, other: Other) -> list[Special]:
    found = []
    if other.billing_source == "subscription":
        found.append(Special.SUBSCRIPTION)
    if other.billing_mode == "tiered_expr":
        found.append(Special.TIERED)
    if row.price_per_call is not None:
        found.append(Special.PER_CALL)
    return found


def _add_one_api_terms(row: RelayRow, given: Row) -> None:
    """It states its ratios only in a sentence, and knows no cached tokens."""
    if found := _RATIOS.search(given.content[:500]):
        written = list(found.groups())
    else:
        written = [named[1] if (named := ratio.search(given.content[:500])) else None for ratio in _NAMED_RATIOS]
    model_ratio, row.multiplier, completion_ratio = (Decimal(text) if text else None for text in written)
    if not (given.prompt_tokens or given.completion_tokens):
        if model_ratio is not None and completion_ratio is None:
            row.price_per_call = model_ratio * _QUOTA_PER_PICTURE / row.units_per_dollar
        return
    is_audio = given.prompt_tokens == given.quota and not given.completion_tokens and completion_ratio is None
    if not is_audio:  # whose row repeats the quota in place of a count
        row.tokens = Usage(uncached_input=given.prompt_tokens, output=given.completion_tokens)
        row.model_ratio = model_ratio
        row.ratios = {} if completion_ratio is None else {"output": completion_ratio}
