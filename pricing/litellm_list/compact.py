"""Takes the figures that Tokenbook uses out of LiteLLM's list.

To renew the bundled copy:

    pip download --no-deps litellm
    python -m pricing.litellm_list.compact litellm-*.whl
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import msgspec

from pricing import litellm, names, plausible, regions
from pricing.items import ITEMS
from pricing.litellm_list.entries import Entry, OffPeak, Window, to_quotes
from pricing.litellm_list.index import BUNDLED
from pricing.sheet import RateKey, Rates

_IN_WHEEL = "litellm/model_prices_and_context_window_backup.json"
_LABEL_DETAIL = re.compile(r"^text-completion-|-[\w-]*models$|_(converse|chat|text)$")
# Elsewhere these keys mean other things, such as a second of reserved capacity.
_ONLY_IN_MODE = {"audio_seconds": "audio_transcription", "search_unit": "rerank"}
_REGION_KEYS = {
    "regional_endpoint_uplift_multiplier": "vertex-regional",
    "regional_processing_uplift_multiplier_eu": "residency",
}
_EVERY_DAY = [1, 2, 3, 4, 5, 6, 7]
_encode = msgspec.json.Encoder(decimal_format="number").encode


def is_litellm_list(found: object) -> bool:
    return isinstance(found, dict) and any(isinstance(e, dict) and "litellm_provider" in e for e in found.values())


def compact(listed: dict[str, Any], day: date, version: str = "") -> tuple[bytes, list[str]]:
    """`Figures` as JSON with a line for each model, and the entries that were left out for being wrong."""
    lists: dict[str, dict[str, Entry]] = defaultdict(dict)
    sources, wrong = {"": 0}, []
    for key, raw in litellm.entries(listed):
        if not isinstance(raw, dict) or not isinstance(raw.get("litellm_provider"), str):
            continue
        try:
            entry = _entry(raw)
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError):
            wrong.append(key)
            continue
        if entry.quotes:
            entry.source = sources.setdefault(_source(raw), len(sources))
            label, name = _label_and_name(key, raw["litellm_provider"])
            lists[label].setdefault(name, entry)
    _fold_in_china(lists)
    head = _encode({"version": version, "day": day, "sources": list(sources)})
    blocks = {label: _lines({name: _encode(e) for name, e in models.items()}) for label, models in lists.items()}
    return head[:-1] + b',\n"lists":' + _lines(blocks) + b"}\n", wrong


def _lines(members: dict[str, bytes]) -> bytes:
    return b"{\n" + b",\n".join(_encode(name) + b":" + members[name] for name in sorted(members)) + b"\n}"


def _label_and_name(key: str, provider: str) -> tuple[str, str]:
    label, name = _LABEL_DETAIL.sub("", provider.lower()), key.strip().lower()
    prefix, _, rest = name.partition("/")
    if rest and prefix.replace("-", "_") in (label.replace("-", "_"), provider.replace("-", "_")):
        name = rest
    return label, name


def _fold_in_china(lists: dict[str, dict[str, Entry]]) -> None:
    """Alibaba's mainland list is a region of DashScope. Many of its entries only copy the international price."""
    for name, entry in lists.pop(names.ALIBABA_CHINA, {}).items():
        international = lists["dashscope"].get(name)
        if not international or international.quotes != entry.quotes:
            lists["dashscope"][f"{regions.CHINA}/{name}"] = entry


def _source(raw: dict[str, Any]) -> str:
    found = re.fullmatch(r"https://[!-~]{1,300}", str(raw.get("source")))
    return quote(found[0], safe=":/?=&%#@,+") if found else ""  # it goes into Markdown as it is


def _entry(raw: dict[str, Any]) -> Entry:
    rates = _usable(litellm.read_rates(raw), raw)
    if not any(rate and key.item != "web_search" for key, rate in rates.items()):
        return Entry({})
    entry = Entry(to_quotes(rates))
    for change in raw.get("scheduled_pricing") or ():
        day = datetime.fromisoformat(change["effective_at"]).astimezone(UTC).date()
        entry.scheduled[day] = to_quotes(_usable(litellm.read_rates(change), raw))
    if off_peak := raw.get("off_peak_pricing"):
        zone = ZoneInfo(off_peak.get("weekday_timezone", "UTC")).key
        entry.off_peak = OffPeak(to_quotes(_usable(litellm.read_rates(off_peak), raw)), list(_windows(off_peak)), zone)
    factors = {region: raw.get(key) for key, region in _REGION_KEYS.items()}
    factors["us"] = (raw.get("provider_specific_entry") or {}).get("us")
    entry.regions = {region: Decimal(str(f)) for region, f in factors.items() if f and 1 < Decimal(str(f)) < 10}
    return entry


def _usable(rates: Rates, raw: dict[str, Any]) -> Rates:
    usable = {}
    for key, rate in rates.items():
        item = ITEMS[key.item]
        if key.item in _ONLY_IN_MODE and raw.get("mode") != _ONLY_IN_MODE[key.item]:
            continue
        if item.same_as_parent and rates.get(RateKey(key.item)) == rates.get(RateKey(item.parent)):
            continue
        if rate or _is_free(key.item, rates, raw):
            usable[key] = rate
    if any(plausible.impossible(usable)):
        raise ValueError("an impossible rate")
    return usable


def _is_free(item: str, rates: Rates, raw: dict[str, Any]) -> bool:
    """The list writes 0 for what it does not know, too. Only a 0 that another charge explains is believed."""
    if item == "output":
        other_unit = any(key.startswith("output_cost_") and key != ITEMS[item].litellm for key in raw)
        return bool(rates.get(RateKey("uncached_input"))) and not other_unit
    if item == "uncached_input":
        return bool(rates.get(RateKey("request")))
    return item == "web_search" and RateKey("request_low") in rates


def _windows(off_peak: dict[str, Any]) -> Iterator[Window]:
    for window in (off_peak, *off_peak.get("windows", ())):
        hours = window.get("hours_utc", [])
        for span in [hours] if isinstance(hours, str) else hours:
            start, end = (time.fromisoformat(clock.replace("24:", "00:")) for clock in span.split("-"))
            weekdays = [int(day) for day in window.get("weekdays", _EVERY_DAY)]
            yield Window(start.hour * 60 + start.minute, end.hour * 60 + end.minute, weekdays)


def main(wheel: Path) -> None:
    with ZipFile(wheel) as archive:
        listed = json.loads(archive.read(_IN_WHEEL))
    data, wrong = compact(listed, datetime.now(UTC).date(), version=wheel.name.split("-")[1])
    BUNDLED.write_bytes(data)
    sys.stderr.writelines(f"Left out as wrong: {name}\n" for name in wrong)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
