"""A what-if in plain sentences."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from dashboard.formatting import number, percent, sentences, short, usd
from dashboard.queries.what_if import Estimate, Line, Target
from dashboard.words import TIERS


def target_name(target: Target) -> str:
    parts = [
        (_("on {name}"), target.model),
        (_("at {name}"), target.provider),
        (_("in the {name} tier"), str(TIERS.get(target.tier, "")).lower()),
    ]
    return " ".join(wording.format(name=short(name)) for wording, name in parts if name)


def sentence(estimate: Estimate) -> str:
    whole, target = estimate.whole, target_name(estimate.target)
    if whole.would_cost is None:
        return _("None of these requests can be priced {target}.").format(target=target)
    count = whole.requests - whole.unpriced_requests
    text = ngettext(
        "{count} request would cost {amount} {target}.", "{count} requests would cost {amount} {target}.", count
    ).format(count=number(count), amount=usd(whole.would_cost), target=target)
    return sentences(text, _comparison(whole)).strip()


def _comparison(line: Line) -> str:
    if line.difference is None:
        return ""
    if not line.difference:
        return _("That is the same as now.") if line.compared_requests == line.priced_requests else ""
    if line.compared_requests == line.priced_requests:
        less, more = _("That is {amount} less than now."), _("That is {amount} more than now.")
    else:
        less = _("Those that have a price now would cost {amount} less.")
        more = _("Those that have a price now would cost {amount} more.")
    amount = usd(abs(line.difference))
    if line.compared_cost > 0:
        amount = f"{amount} ({percent(abs(line.difference) / line.compared_cost)})"
    return (more if line.difference > 0 else less).format(amount=amount)


def assumptions(estimate: Estimate) -> list[str]:
    target, whole = estimate.target, estimate.whole
    found = [_("Each request is priced by itself, at the prices of its own day.")]
    if target.model:
        found.append(_("Token counts stay the same, though another model splits text and answers differently."))
    else:
        found.append(_("Token counts stay the same."))
    found.append(
        _("The prompt cache reads and writes the same tokens, for the same lifetimes, and the same tools run.")
    )
    if target.model and not target.provider:
        found.append(
            _("A call made straight to a model's maker goes to the new model's maker. Others keep their provider.")
        )
    if target.tier:
        found.append(_("Every request can be served in that tier, however long that takes."))
    if any(note.code == "maker_list_price" for card in estimate.by_card.values() for note in card.modifiers):
        found.append(_("A provider with no price of its own for the model charges the maker's list price."))
    if whole.spend != whole.cost:
        wording = _("Both figures are computed from prices. With bills and subscriptions, spend was {amount}.")
        found.append(wording.format(amount=usd(whole.spend)))
    return found
