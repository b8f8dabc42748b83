"""An explanation in plain sentences."""

from math import isclose
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from dashboard.formatting import number, percent, sentences, short, usd
from dashboard.periods import Period, hours_of_day, local
from dashboard.queries.explain.comparison import Comparison, Slice
from dashboard.queries.explain.drivers import ABOUT_THE_SAME
from dashboard.queries.explain.explanation import Difference, Driver, Explanation, Per
from dashboard.queries.selection import Selection
from dashboard.words import STATUSES
from ingest.models import Project

_NOTABLY_UNPRICED = 0.05  # the share of a side's requests by which it has more with no price than the other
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
    whole, dimension = explanation.whole, explanation.comparison.dimension
    if dimension and not all(explanation.comparison.values):
        wording = _("These requests do not have two values of {name} to compare.")
        return wording.format(name=short(dimension.removeprefix("tag:")))
    if not whole:
        return _why_unknown(explanation).format(now=now, base=base)
    if not (whole.now.totals.requests or whole.base.totals.requests):
        return _("There are no requests in {now} or in {base}.").format(now=now, base=base)
    if whole.is_unknown:
        return _("No request in {now} or in {base} has a price, so the change is unknown.").format(now=now, base=base)
    if _is_about_the_same(explanation, whole):
        text = _about_the_same(explanation, whole, now, base)
    else:
        text = _headline_and_cause(explanation, whole, now, base)
    return sentences(text[0].upper() + text[1:], _missing_prices(whole, now, base)).strip()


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
        now, base = comparison.values
        return _value_name(dimension, now or "–"), _value_name(dimension, base or "–")
    return period_name(comparison.now), period_name(comparison.base)


def period_name(selection: Selection) -> str:
    days = Period(*selection.dates)
    if selection.whole_days:
        return date_format(days.first, "WEEKDAY_MONTH_DAY_FORMAT") if days.first == days.last else str(days)
    start, end = local(selection.since or 0), local(selection.until or 0)
    if days.first == days.last:
        return hours_of_day(date_format(start, "WEEKDAY_MONTH_DAY_FORMAT"), start, end)
    return f"{date_format(start, 'MONTH_DAY_TIME_FORMAT')} – {date_format(end, 'MONTH_DAY_TIME_FORMAT')}"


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
    if value is None:
        return _("no {name}").format(name=name)
    if dimension == "status":
        value = str(STATUSES[value]).lower()
    return f"{name} {short(value)}"


def _missing_prices(whole: Difference, now: str, base: str) -> str:
    """Calls that move to a model with no price would otherwise read as a saving."""
    now_share, base_share = (side.without_amount / max(side.totals.requests, 1) for side in (whole.now, whole.base))
    if abs(now_share - base_share) < _NOTABLY_UNPRICED:
        return ""
    name, count = (now, whole.now.without_amount) if now_share > base_share else (base, whole.base.without_amount)
    wording = ngettext(
        "That leaves out {count} request in {side} whose cost is unknown.",
        "That leaves out {count} requests in {side} whose cost is unknown.",
        count,
    )
    return wording.format(count=number(count), side=name)


def _why_unknown(explanation: Explanation) -> str:
    if explanation.pruned and all(explanation.weights):
        return _("Requests were pruned, so the change from {base} to {now} cannot be told under these filters.")
    if explanation.weights.now:
        return _("There are no priced requests in {base} to compare {now} with.")
    return _("There are no priced requests in {now} to compare with {base}.")


def _is_about_the_same(explanation: Explanation, whole: Difference) -> bool:
    """A small change is still worth explaining if one slice stands behind it."""
    size = max(_spends(whole, explanation))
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
    return sentences(text, cancelling)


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
    if not (whole.now.totals.requests and whole.base.totals.requests):
        empty = base if whole.now.totals.requests else now
        return _("{headline}: there are no requests in {side}.").format(headline=headline, side=empty)
    driver = next((one for one in explanation.drivers if one.difference.change * whole.change > 0), None)
    if driver and _tells_the_story(driver, whole):
        cause = _cause(explanation, driver.difference, slice_name(driver.slice))
        return _("{headline}: {cause}.").format(headline=headline, cause=cause)
    text = _("{headline}: {cause}.").format(headline=headline, cause=_cause(explanation, whole))
    return sentences(text, _where(explanation, driver)).strip()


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
    if where and names == ["volume"] and explanation.per is Per.TOTAL and not _failures_matter(difference, explanation):
        return _calls_of(where, difference.now.totals.requests - difference.base.totals.requests)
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
    if _failures_matter(difference, explanation):
        now, base = explanation.weights.applied(difference.now.with_usage, difference.base.with_usage)
        wordings = {
            Per.TOTAL: _("calls that used any tokens went from {base} to {now}"),
            Per.DAY: _("calls that used any tokens went from {base} to {now} a day"),
            Per.REQUEST: _("the share of calls that used any tokens went from {base} to {now}"),
        }
    else:
        now, base = explanation.weights.applied(difference.now.totals.requests, difference.base.totals.requests)
        wordings = {
            Per.TOTAL: _("calls went from {base} to {now}"),
            Per.DAY: _("calls went from {base} to {now} a day"),
            Per.REQUEST: _("the share of calls went from {base} to {now}"),
        }
    if explanation.per is Per.REQUEST:
        return wordings[Per.REQUEST].format(base=percent(base), now=percent(now))
    return wordings[explanation.per].format(base=number(round(base)), now=number(round(now)))


def _failures_matter(difference: Difference, explanation: Explanation) -> bool:
    """In an outage as many calls are made as ever, so their number would not account for the change."""
    now, base = explanation.weights.applied(difference.now.totals.requests, difference.base.totals.requests)
    used_now, used_before = explanation.weights.applied(difference.now.with_usage, difference.base.with_usage)
    return not isclose(now - base, used_now - used_before, rel_tol=0.2)


def _size(difference: Difference, explanation: Explanation) -> str:
    """Names whichever of input and output moved the more for its size."""
    wordings = {
        "input": _("the average prompt went from {base} to {now} tokens"),
        "output": _("the average answer went from {base} to {now} tokens"),
    }
    growth, averages = {}, {}
    for name in wordings:
        base, now = (side.average(name) or 0 for side in (difference.base, difference.now))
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
    base, now = (side.totals.cache_read / max(side.totals.input, 1) for side in (difference.base, difference.now))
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
    return explanation.weights.applied(difference.now.totals.spend, difference.base.totals.spend)
