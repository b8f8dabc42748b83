"""The form for a model's own price. It starts from the rates that it replaces, and loses none of them."""

from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.pages.prices.forms import RuleForm
from dashboard.pages.prices.rates import MAIN, tier_name
from pricing import litellm, plausible
from pricing.items import ITEMS
from pricing.money import plain
from pricing.sheet import RateKey, Rates, scaled
from pricing.usage import STANDARD

_NEW_BAND = -1  # stands for the threshold that the form asks for


def _field_name(key: RateKey) -> str:
    return key.item if key == RateKey(key.item) else f"{key.item}.{key.tier}.{key.above}"


class PriceForm(RuleForm):
    above = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=10**8,
        label=_("Long context: input tokens above"),
        widget=forms.NumberInput({"aria-label": _("Long context: input tokens above"), "placeholder": _("tokens")}),
    )
    free = forms.BooleanField(required=False, label=_("The rates of 0 are really free"))
    drop_tiers = forms.BooleanField(required=False, label=_("Drop the tiers' rates that are left empty"))

    def __init__(self, data: Any, model: str, current: Rates, listed: Rates, **options: Any) -> None:
        super().__init__(data, **options)
        if not (self.edited and any(key != RateKey(key.item) for key in current)):
            del self.fields["drop_tiers"]
        self.model, self.current, self.listed = model, current, listed
        tiers = {(STANDARD, 0), ("batch", 0)} | {(key.tier, key.above) for key in current}
        if not any(above for _, above in tiers):
            tiers.add((STANDARD, _NEW_BAND))
        self.tiers = sorted(tiers, key=lambda tier: (tier[0] != STANDARD, tier[0], abs(tier[1])))
        self.rate_keys = [RateKey(item, *tier) for tier in self.tiers for item in MAIN]
        self.rate_keys += [RateKey(item) for item in ITEMS if item not in MAIN]
        self.fields |= {_field_name(key): self._field(key) for key in self.rate_keys}

    def _field(self, key: RateKey) -> forms.DecimalField:
        item, now, base = ITEMS[key.item], self.current.get(key), self.current.get(RateKey(key.item))
        standard = key == RateKey(key.item)
        tier = _("Standard, long context") if key.above == _NEW_BAND else tier_name(key.tier, key.above)
        label = item.label if standard else _("{item}: {tier}").format(item=item.label, tier=tier)
        ratio = f"{plain(round(now / base, 3))}×" if now is not None and base and not standard else ""
        return forms.DecimalField(
            label=label,
            required=False,
            min_value=0,
            max_value=litellm.MAX_RATE * item.per,
            decimal_places=12,
            initial=plain(round(now * item.per, 12)) if now is not None and not ratio else None,
            help_text="" if item.bucket else _("per {quantity}").format(quantity=f"{item.per:,}"),
            widget=forms.NumberInput({"step": "any", "aria-label": label, "placeholder": ratio}),
        )

    def grid(self) -> list[tuple[str, list[forms.BoundField]]]:
        """A row of fields for each tier. The row with no name is a new long-context band."""
        return [
            (
                "" if above == _NEW_BAND else tier_name(tier, above),
                [self[_field_name(RateKey(i, tier, above))] for i in MAIN],
            )
            for tier, above in self.tiers
        ]

    def others(self) -> list[forms.BoundField]:
        return [self[item] for item in ITEMS if item not in MAIN]

    def clean(self) -> None:
        typed = self._typed()
        for key, rate in typed.items():
            if not rate and self.current.get(key) != 0 and not self.cleaned_data["free"]:
                self.add_error(
                    _field_name(key), _("To give it away, tick the box below. If it is unknown, leave it empty.")
                )
        rates = {key: quoted / ITEMS[key.item].per for key, quoted in typed.items()}
        for key, problem in plausible.implausible(rates, self.listed):
            if problem.code == "too_low":
                self.add_error(_field_name(key), _("That looks like a price for one token. Give it for a million."))
            elif rates[key] != self.current.get(key):
                self.add_error(_field_name(key), _("{problem} Check the figure and its unit.").format(problem=problem))
        if any(key.above == _NEW_BAND for key in typed) != bool(self.cleaned_data.get("above")):
            self.add_error(None, _("Long-context rates need both a number of tokens and at least one rate."))
        if not self.errors and not any(key == RateKey(key.item) for key in typed):
            self.add_error(None, _("Give at least one standard rate."))

    def rule_fields(self) -> dict[str, Any]:
        rates = {}
        for key, quoted in self._typed().items():
            above = self.cleaned_data["above"] if key.above == _NEW_BAND else key.above
            rates[key._replace(above=above)] = quoted / ITEMS[key.item].per
        # A tier that was left empty keeps its ratio to the standard rate.
        kept = {} if self.cleaned_data.get("drop_tiers") else self.current
        for key, rate in kept.items():
            old, new = self.current.get(RateKey(key.item)), rates.get(RateKey(key.item))
            if new is not None:
                rates.setdefault(key, scaled(rate, new, old) if old else max(rate, new))
        return {"model": self.model, "rates": litellm.write_rates(rates)}

    def _typed(self) -> dict[RateKey, Decimal]:
        return {key: rate for key in self.rate_keys if (rate := self.cleaned_data.get(_field_name(key))) is not None}
