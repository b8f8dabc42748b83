"""Reads gaps.toml: the billing rules that the catalog does not express."""

import re
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path

from msgspec import Struct, structs, toml


class Peak(Struct):
    factor: Decimal
    since: date
    weekdays_only_since: date
    holidays: list[date]

    def applies(self, day: date) -> bool:
        day_off = day.weekday() >= 5 or day in self.holidays
        return day >= self.since and not (day_off and day >= self.weekdays_only_since)


class LongOutput(Struct):
    """Rates that replace those of the first band when the output has `tokens` or more."""

    tokens: int
    rates: dict[str, Decimal]


class Gaps(Struct, forbid_unknown_fields=True):
    """One `[[rule]]` of gaps.toml, or several merged."""

    source: str = ""
    providers: list[str] = []
    models: str = ""
    tiers: dict[str, Decimal] = {}
    undiscounted: list[str] = []
    regions: dict[str, Decimal] = {}
    vertex_until: date | None = None
    peak: Peak | None = None
    ratios: dict[str, tuple[str, Decimal]] = {}
    rates: dict[str, Decimal] = {}
    typical: dict[str, Decimal] = {}
    bands: dict[int, dict[str, Decimal]] = {}
    long_output: LongOutput | None = None
    inclusive_thresholds: bool = False
    outranks_litellm: bool = False
    same_in_every_region: bool = False
    search_per_prompt: bool = False


@cache
def _rules() -> list[Gaps]:
    return toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, list[Gaps]])["rule"]


def gaps_for(provider: str, model: str) -> Gaps:
    """Every rule for this model, merged. A later rule overrides an earlier one."""
    merged = Gaps()
    for rule in _rules():
        if (not rule.providers or provider in rule.providers) and re.search(rule.models, model.lower()):
            for name, value in structs.asdict(rule).items():
                if isinstance(value, dict):
                    setattr(merged, name, getattr(merged, name) | value)
                elif value:
                    setattr(merged, name, value)
    return merged
