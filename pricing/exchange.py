"""Real money: the operator's exchange rates, and what a dollar of a provider's credit costs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Context, Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from pricing import names
from pricing.models import PriceRule
from pricing.tariff import in_force
from pricing.times import day_starts, moment

USD = "USD"
KINDS = (PriceRule.Kind.UNIT_COST, PriceRule.Kind.EXCHANGE_RATE)
FACE_VALUE = Decimal(1)
_TEN_DIGITS = Context(prec=10)  # exact to a cent on $10 million
_CHEAPEST, _DEAREST = Decimal("0.00001"), Decimal(5)  # USD for a dollar of credit


class ExchangeError(ValueError):
    """The rules would leave some spend unknown or absurd, so they are not saved."""


class _Steps(NamedTuple):
    """One provider's unit cost over time."""

    changes: list[int]
    costs: list[Decimal]  # before the first change, then from each


class Exchange:
    def __init__(self, rules: Iterable[PriceRule]) -> None:
        self._rates: dict[str, list[PriceRule]] = defaultdict(list)
        self._unit_costs: dict[str, list[PriceRule]] = defaultdict(list)
        for rule in rules:
            if rule.kind == PriceRule.Kind.EXCHANGE_RATE:
                self._rates[rule.currency].append(rule)
            elif rule.kind == PriceRule.Kind.UNIT_COST:
                for provider in providers_of(rule):
                    self._unit_costs[provider].append(rule)
        self._steps: dict[str, _Steps] = {}

    @property
    def providers(self) -> set[str]:
        """Those that have a unit cost on any date."""
        return set(self._unit_costs)

    def rules_for(self, provider: str) -> list[PriceRule]:
        """Its unit costs, and the exchange rates that they rest on."""
        rules = self._unit_costs.get(provider, [])
        return rules + [
            rate for currency in {rule.currency for rule in rules} for rate in self._rates.get(currency, [])
        ]

    def rate_rule(self, currency: str, day: date) -> PriceRule | None:
        return in_force(self._rates.get(currency, []), day)

    def unit_cost_rule(self, provider: str, day: date) -> PriceRule | None:
        return in_force(self._unit_costs.get(provider, []), day)

    def unit_cost(self, provider: str, timestamp: int) -> Decimal:
        """The USD that one of the provider's dollars costs: 0.125 if ¥1 buys $1, and 1 USD is ¥8."""
        if provider not in self._unit_costs:
            return FACE_VALUE
        steps = self._steps_of(provider)
        return steps.costs[bisect_right(steps.changes, timestamp)]

    def _steps_of(self, provider: str) -> _Steps:
        if provider not in self._steps:
            changes = day_starts([rule.since for rule in self.rules_for(provider)])
            days = [date.min, *(moment(change).date() for change in changes)]
            self._steps[provider] = _Steps(changes, [self._unit_cost_on(provider, day) for day in days])
        return self._steps[provider]

    def check(self) -> None:
        """Raises `ExchangeError` unless every unit cost can be turned into USD on every day that it holds."""
        for provider in self._unit_costs:
            self._steps_of(provider)

    def _unit_cost_on(self, provider: str, day: date) -> Decimal:
        rule = self.unit_cost_rule(provider, day)
        if not rule:
            return FACE_VALUE
        per_usd = Decimal(1)
        if rule.currency != USD:
            rate = self.rate_rule(rule.currency, day)
            if not rate:
                raise _missing_rate(rule)
            per_usd = Decimal(rate.factor)
        usd = _TEN_DIGITS.divide(Decimal(rule.paid), Decimal(rule.credit) * per_usd)
        if not _CHEAPEST <= usd <= _DEAREST:
            wording = _(
                "A dollar of credit at {provider} would cost {usd:.3g} USD. Check the amounts, and that the exchange"
                " rate says what 1 USD is worth and not the reverse."
            )
            raise ExchangeError(wording.format(provider=rule.provider, usd=float(usd)))
        return usd


def providers_of(rule: PriceRule) -> set[str]:
    """A rule may name its provider by the host that it is called at."""
    return {rule.provider, names.HOSTS.get(rule.provider, rule.provider)}


def _missing_rate(rule: PriceRule) -> ExchangeError:
    if rule.since:
        wording = _("The unit cost of {provider} needs an exchange rate for {currency} from {day} or earlier.")
    else:
        wording = _("The unit cost of {provider} needs an exchange rate for {currency} that holds for all dates.")
    return ExchangeError(wording.format(provider=rule.provider, currency=rule.currency, day=rule.since))


def stored() -> Exchange:
    """Without the catalog, which is slow to load."""
    return Exchange(PriceRule.objects.filter(kind__in=KINDS))
