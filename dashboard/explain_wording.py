"""An explanation in plain sentences."""

from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from dashboard.formatting import number, percent, short, usd
from dashboard.periods import Period, local
from dashboard.queries.explain.comparison import Comparison, Slice
from dashboard.queries.explain.drivers import ABOUT_THE_SAME
from dashboard.queries.explain.explanation import Difference, Driver, Explanation, Per
from dashboard.queries.selection import Selection
from ingest.models import Project
from ingest.models.measures import Totals

_EFFECTS = {
    "volume": gettext_lazy("Number of calls"),
    "size": gettext_lazy("Size of calls"),
    "model_mix": gettext_lazy("Model mix"),
    "cache": gettext_lazy("Prompt cache"),
    "price": gettext_lazy("Prices"),
}
_DIMENSIONS = {
    "project": gettext_lazy("project"),
    "provider": gettext_lazy("provider"),
    "model": gettext_lazy("model"),
    "user": gettext_lazy("user"),
    "session_id": gettext_lazy("session"),
    "status": gettext_lazy("status"),
}


def sentence(explanation: Explanation) -> str:
    now, base = side_names(explanation.comparison)
    whole = explanation.whole
    if not whole:
        return _why_unknown(explanation).format(now=now, base=base)
    if not (whole.now.requests or whole.base.requests):
        return _("There are no requests in {now} or in {base}.").format(now=now, base=base)
    if not any(_has_amounts(side) for side in (whole.now, whole.base)):
        return _("No request in {now} or in {base} has a price, so the change is unknown.").format(now=now, base=base)
    if _is_about_the_same(explanation, whole):
        text = _about_the_same(explanation, whole, now, base)
    else:
        text = _headline_and_cause(explanation, whole, now, base)
    return text[0].upper() + text[1:]


def amount(ticks: int, per: Per) -> str:
    return usd(ticks, 4 if per is Per.REQUEST else 2)


def named(part: Slice) -> dict[str, Any]:
    """With a project's name in place of its id."""
    if "project" not in part:
        return dict(part)
    return {**part, "project": Project.objects.get(pk=part["project"]).name}


def slice_name(part: Slice) -> str:
    names = [_value_name(dimension, value) for dimension, value in named(part).items()]
    return names[0] if len(names) == 1 else _("{first} with {second}").format(first=names[0], second=names[1])


def side_names(comparison: Comparison) -> tuple[str, str]:
    if dimension := comparison.dimension:
        now, base = (next(iter(side.only[dimension]), "") or "–" for side in (comparison.now, comparison.base))
        return _value_name(dimension, now), _value_name(dimension, base)
    return period_name(comparison.now), period_name(comparison.base)


def period_name(selection: Selection) -> str:
    days = Period(*selection.dates)
    if selection.whole_days:
        return date_format(days.first, "l j M") if days.first == days.last else str(days)
    start, end = local(selection.since or 0), local(selection.until or 0)
    if days.first == days.last:
        return f"{date_format(start, 'l j M')}, {start:%H:%M}–{end:%H:%M}"
    return f"{date_format(start, 'j M H:i')} – {date_format(end, 'j M H:i')}"


def main_effects(difference: Difference) -> list[str]:
    """The largest of those that go the way of the change, and the next if it is at least half as large."""
    amounts = difference.effects._asdict() if difference.effects else {}
    sizes = {name: abs(ticks) for name, ticks in amounts.items() if ticks * difference.change > 0}
    ranked = sorted(sizes, key=lambda name: -sizes[name])
    return [name for name in ranked[:2] if sizes[name] * 2 >= sizes[ranked[0]]]


def effect_name(effect: str, per: Per) -> str:
    return _("Share of calls") if effect == "volume" and per is Per.REQUEST else str(_EFFECTS[effect])


def _value_name(dimension: str, value: str | None) -> str:
    name = short(str(_DIMENSIONS.get(dimension) or dimension.removeprefix("tag:")))
    return _("no {name}").format(name=name) if value is None else f"{name} {short(value)}"


def _has_amounts(totals: Totals) -> bool:
    return bool(totals.spend) or totals.requests > totals.unpriced_requests


def _why_unknown(explanation: Explanation) -> str:
    if explanation.pruned and all(explanation.weights):
        return _("Requests were pruned, so the change from {base} to {now} cannot be told under these filters.")
    if explanation.weights.now:
        return _("There are no priced requests in {base} to compare {now} with.")
    return _("There are no priced requests in {now} to compare with {base}.")


def _is_about_the_same(explanation: Explanation, whole: Difference) -> bool:
    """A small change is still worth explaining if one slice stands behind it."""
    size = max(whole.now.spend * explanation.weights.now, whole.base.spend * explanation.weights.base)
    first = next(iter(explanation.drivers), None)
    has_cause = first and first.stands_out and whole.change and 0.5 <= first.difference.change / whole.change <= 1.5
    return abs(whole.change) <= size * ABOUT_THE_SAME and not has_cause


def _about_the_same(explanation: Explanation, whole: Difference, now: str, base: str) -> str:
    wording = {
        Per.TOTAL: _("{now} cost about the same as {base}."),
        Per.DAY: _("{now} cost about the same a day as {base}."),
        Per.REQUEST: _("{now} cost about the same a request as {base}."),
    }
    text = wording[explanation.per].format(now=now, base=base)
    rise = next((driver for driver in explanation.drivers if driver.difference.change > 0), None)
    fall = next((driver for driver in explanation.drivers if driver.difference.change < 0), None)
    if not (rise and fall):
        return text
    cancelling = _("Two changes cancel out: {rise} cost {more} more, and {fall} cost {less} less.").format(
        rise=slice_name(rise.slice),
        more=amount(rise.difference.change, explanation.per),
        fall=slice_name(fall.slice),
        less=amount(-fall.difference.change, explanation.per),
    )
    return f"{text} {cancelling}"


def _headline_and_cause(explanation: Explanation, whole: Difference, now: str, base: str) -> str:
    wordings = {
        Per.TOTAL: (_("{now} cost {amount} less than {base}"), _("{now} cost {amount} more than {base}")),
        Per.DAY: (_("{now} cost {amount} a day less than {base}"), _("{now} cost {amount} a day more than {base}")),
        Per.REQUEST: (
            _("{now} cost {amount} a request less than {base}"),
            _("{now} cost {amount} a request more than {base}"),
        ),
    }
    size = amount(abs(whole.change), explanation.per)
    headline = wordings[explanation.per][whole.change > 0].format(now=now, base=base, amount=size)
    if not whole.effects:
        return _("{headline}. The requests were pruned, so the cause cannot be told.").format(headline=headline)
    if not (whole.now.requests and whole.base.requests):
        empty = base if whole.now.requests else now
        return _("{headline}: there are no requests in {side}.").format(headline=headline, side=empty)
    driver = next((one for one in explanation.drivers if one.difference.change * whole.change > 0), None)
    if driver and _tells_the_story(driver, whole):
        cause = _cause(explanation, driver.difference, slice_name(driver.slice))
        return _("{headline}: {cause}.").format(headline=headline, cause=cause)
    text = _("{headline}: {cause}.").format(headline=headline, cause=_cause(explanation, whole))
    return f"{text} {_where(explanation, driver)}".strip()


def _tells_the_story(driver: Driver, whole: Difference) -> bool:
    is_most = driver.difference.change / whole.change >= 0.7
    has_same_cause = main_effects(whole)[0] in main_effects(driver.difference)
    return driver.stands_out and is_most and has_same_cause and not driver.replaces


def _where(explanation: Explanation, driver: Driver | None) -> str:
    if not driver:
        return ""
    if driver.replaces:
        is_said = "model" in driver.slice
        return "" if is_said else _("It came with {slice}.").format(slice=slice_name(driver.slice))
    if not driver.stands_out:
        return _("No one slice of the traffic stands out.")
    size = amount(abs(driver.difference.change), explanation.per)
    return _("The largest change, {amount}, is in {slice}.").format(amount=size, slice=slice_name(driver.slice))


def _cause(explanation: Explanation, difference: Difference, where: str = "") -> str:
    names = main_effects(difference)
    if where and names == ["volume"] and explanation.per is Per.TOTAL:
        return _calls_of(where, difference.now.requests - difference.base.requests)
    clauses = [_clause(name, difference, explanation) for name in names]
    cause = clauses[0] if len(clauses) == 1 else _("{one}, and {other}").format(one=clauses[0], other=clauses[1])
    return _("in {slice}, {cause}").format(slice=where, cause=cause) if where else cause


def _calls_of(where: str, more: int) -> str:
    if more > 0:
        wording = ngettext("{slice} made {count} more call", "{slice} made {count} more calls", more)
    else:
        wording = ngettext("{slice} made {count} call fewer", "{slice} made {count} fewer calls", -more)
    return wording.format(slice=where, count=number(abs(more)))


def _clause(effect: str, difference: Difference, explanation: Explanation) -> str:
    clauses = {"volume": _volume, "size": _size, "model_mix": _model_mix, "cache": _cache, "price": _price}
    return clauses[effect](difference, explanation)


def _volume(difference: Difference, explanation: Explanation) -> str:
    now, base = difference.now.requests * explanation.weights.now, difference.base.requests * explanation.weights.base
    if explanation.per is Per.REQUEST:
        wording = _("the share of calls went from {base} to {now}")
        return wording.format(base=percent(float(base)), now=percent(float(now)))
    wording = _("calls went from {base} to {now}")
    if explanation.per is Per.DAY:
        wording = _("calls went from {base} to {now} a day")
    return wording.format(base=number(round(base)), now=number(round(now)))


def _size(difference: Difference, explanation: Explanation) -> str:
    """Names whichever of input and output moved the more for its size."""
    wordings = {
        "input": _("the average prompt went from {base} to {now} tokens"),
        "output": _("the average answer went from {base} to {now} tokens"),
    }
    growth, averages = {}, {}
    for name in wordings:
        base, now = (getattr(side, name) / max(side.requests, 1) for side in (difference.base, difference.now))
        averages[name] = {"base": number(round(base)), "now": number(round(now))}
        growth[name] = (now - base) / max(now, base, 1) * (1 if difference.change > 0 else -1)
    name = max(growth, key=growth.__getitem__)
    share = abs(difference.change) / max(*_spends(difference, explanation), 1)
    if growth[name] >= share / 10:
        return wordings[name].format(**averages[name])
    if difference.change > 0:
        return _("calls used more tools, audio or long prompts")
    return _("calls used fewer tools, audio or long prompts")


def _model_mix(difference: Difference, explanation: Explanation) -> str:
    if not difference.switch:
        return _("the mix of models changed")
    (old_provider, old), (new_provider, new) = difference.switch
    if old == new:
        old, new = old_provider, new_provider
    return _("calls moved from {old} to {new}").format(old=short(old) or "–", new=short(new) or "–")


def _cache(difference: Difference, explanation: Explanation) -> str:
    base, now = (side.cache_read / max(side.input, 1) for side in (difference.base, difference.now))
    if (base - now) * (1 if difference.change > 0 else -1) >= 0.005:
        wording = _("the share of input read from the cache went from {base} to {now}")
        return wording.format(base=percent(base), now=percent(now))
    if difference.change > 0:
        return _("more input was written to the cache, or kept there for longer")
    return _("less input was written to the cache, or kept there for less time")


def _price(difference: Difference, explanation: Explanation) -> str:
    price = difference.effects.price if difference.effects else 0
    at_old_prices = _spends(difference, explanation)[0] - price
    if at_old_prices < abs(price) / 100:
        return _("calls that had cost nothing, or had no price, were charged")
    wording = _("the same tokens cost {share} more") if price > 0 else _("the same tokens cost {share} less")
    return wording.format(share=percent(abs(price) / at_old_prices))


def _spends(difference: Difference, explanation: Explanation) -> tuple[float, float]:
    weights = explanation.weights
    return float(difference.now.spend * weights.now), float(difference.base.spend * weights.base)
