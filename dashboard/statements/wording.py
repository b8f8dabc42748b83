"""A statement's codes, in words."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext_lazy

from dashboard.formatting import listed, number, sentences
from dashboard.periods import Period
from dashboard.statements.reasons import Reason
from ingest.models import Posting

_COUNTED = {
    Reason.LATE_REQUESTS: ngettext_lazy("{shown} request arrived late.", "{shown} requests arrived late.", "count"),
    Reason.REMOVED_REQUESTS: ngettext_lazy(
        "{shown} request turned out to be a duplicate, or to belong elsewhere.",
        "{shown} requests turned out to be duplicates, or to belong elsewhere.",
        "count",
    ),
}
_REASONS = {
    Reason.COUNTS_CHANGED: _("Later reports changed token counts."),
    Reason.REPRICED: _("Requests were priced again, at new rates or a new unit cost."),
    Reason.BILLED: _("The biller's own charges were added or removed."),
    Reason.SUBSCRIPTION_CHANGED: _("A flat subscription was turned on or off."),
    Reason.INVOICE_RECORDED: _("The invoice was recorded after closing."),
    Reason.BILLS_COVER_MONTH: _("Daily bills came to cover the month after closing."),
    Reason.INVOICE_CORRECTED: _("The invoice's amount changed."),
    Reason.INVOICE_REMOVED: _("The invoice no longer applies, so recorded spend counts."),
    Reason.INVOICE_SPREAD_AGAIN: _("The invoice was spread again, after a month was reopened or its projects changed."),
    Reason.CARRIED: _("Already charged as an adjustment in {months}."),
    Reason.REOPENED: _("The month that had carried this change was reopened."),
    Reason.ROUNDING: _("Rounding moved a cent between providers."),
}
_SPREAD_BY = {
    "spend": _("The difference is spread by spend."),
    "cost": _("It is spread by list cost."),
    "tokens": _("Nothing has a price, so it is spread by tokens."),
    "requests": _("No usage was reported, so it is spread by requests."),
}


def reason(stored: dict[str, Any]) -> str:
    code = Reason(stored["code"])
    if code in _COUNTED:
        return _COUNTED[code].format(count=stored["count"], shown=number(stored["count"]))
    return _REASONS[code].format(months=listed(map(Period.month_named, stored.get("months", ()))))


def reasons(posting: Posting) -> str:
    return sentences(*map(reason, posting.reasons))


def basis(postings: Sequence[Posting]) -> str:
    """What one provider's amount rests on. It names no invoice's total, which may cover projects that are not shown."""
    own = [posting for posting in postings if posting.origin == posting.month]
    found = dict.fromkeys(_basis(p) for p in own if p.totals.requests or p.invoice_share)
    return sentences(*found) if found else str(_("Only adjustments."))


def _basis(posting: Posting) -> str:
    if not posting.invoice:
        return str(_("Flat subscription, with no fee recorded.") if posting.subscription else _("No invoice."))
    if posting.is_unused_invoice:
        return str(_("Invoice, with no recorded usage."))
    spread_by = posting.invoice["spread_by"]
    if not spread_by:
        return str(_("Flat subscription, with no fee recorded."))
    if posting.invoice["from_bills"]:
        source = _("Daily bills.")
    else:
        source = _("Subscription fee.") if posting.subscription else _("Invoice.")
    return sentences(source, _SPREAD_BY[spread_by])
