"""Why a closed month needs an adjustment: what differs from when it was last charged for."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Any

from ingest.models import Posting
from pricing.items import BUCKETS


class Reason(StrEnum):
    """Stored with an adjustment, and worded by `dashboard.statements.wording`."""

    LATE_REQUESTS = auto()  # count
    REMOVED_REQUESTS = auto()  # count
    COUNTS_CHANGED = auto()
    REPRICED = auto()
    BILLED = auto()
    SUBSCRIPTION_CHANGED = auto()
    INVOICE_RECORDED = auto()
    BILLS_COVER_MONTH = auto()
    INVOICE_CORRECTED = auto()
    INVOICE_REMOVED = auto()
    INVOICE_SPREAD_AGAIN = auto()
    CARRIED = auto()  # months
    REOPENED = auto()
    ROUNDING = auto()


def carried(earlier: Sequence[Posting]) -> list[dict[str, Any]]:
    """For a reopened month, part of which later statements have charged already."""
    return [{"code": Reason.CARRIED, "months": sorted({f"{posting.month:%Y-%m}" for posting in earlier})}]


def between(before: Posting, new: Posting, prices_changed_at: int) -> list[dict[str, Any]]:
    if before.invoice or new.invoice:
        return [{"code": _invoice_change(before, new)}]

    change = Counter(new.sums)
    change.subtract(before.sums)
    has_other_counts = any(change[bucket] for bucket in BUCKETS)
    found: list[dict[str, Any]] = []
    if change["requests"]:
        code = Reason.LATE_REQUESTS if change["requests"] > 0 else Reason.REMOVED_REQUESTS
        found.append({"code": code, "count": abs(change["requests"])})
    elif has_other_counts:
        found.append({"code": Reason.COUNTS_CHANGED})
    if change["cost"] and (not found or prices_changed_at > before.posted_at):
        found.append({"code": Reason.REPRICED})
    if change["billed"]:
        found.append({"code": Reason.BILLED})
    if before.subscription != new.subscription:
        found.append({"code": Reason.SUBSCRIPTION_CHANGED})
    if not found and change["spend"]:  # the switch was made before closing, and its job ran after
        found.append({"code": Reason.SUBSCRIPTION_CHANGED})
    return found or [{"code": Reason.REOPENED if new.exact_adjustment else Reason.ROUNDING}]


def _invoice_change(before: Posting, new: Posting) -> Reason:
    if not new.invoice:
        return Reason.INVOICE_REMOVED
    if not before.invoice:
        return Reason.BILLS_COVER_MONTH if new.invoice["from_bills"] else Reason.INVOICE_RECORDED
    if before.invoice["amount"] != new.invoice["amount"]:
        return Reason.INVOICE_CORRECTED
    return Reason.INVOICE_SPREAD_AGAIN
