"""A budget that was entered in another currency stays that amount of it, whatever the rate."""

from collections.abc import Iterable
from copy import copy
from decimal import Decimal
from functools import cache

from django.utils import timezone

from dashboard.models import Budget
from dashboard.periods import Period
from pricing import exchange
from pricing.money import to_ticks


def at_rates_of(month: Period, budgets: Iterable[Budget]) -> list[Budget]:
    """Copies, each with its `amount` in USD at the rate that the month's pages use. With no rate, it stands."""
    day, rates = min(month.last, timezone.localdate()), cache(exchange.stored)
    copies = list(map(copy, budgets))
    for budget in copies:
        if budget.currency and (rate := rates().rate_rule(budget.currency, day)):
            budget.amount = max(to_ticks(Decimal(budget.own_amount) / Decimal(rate.factor)), 1)
    return copies
