"""What each kind of alert stores, and the sentences that are made from it when it is shown or sent.

An alert stores a code and parameters, such as `{"code": "spend_spike", "spent": 250000000000, ...}`. Money is in
ticks. These are stored formats: a new field needs a default, and any other change needs a migration.
"""

from datetime import date
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext
from msgspec import Struct, convert, to_builtins

from dashboard import words
from dashboard.formatting import listed, number, percent, sentences, usd
from dashboard.periods import Period, day_and_month, local

MAX_LISTED = 3  # models or drops that one alert names; it only counts the rest


class Details(Struct, tag_field="code"):
    def title(self) -> str:
        raise NotImplementedError

    def change(self) -> str:
        """What changed, with its figures."""
        raise NotImplementedError

    def impact(self) -> str:
        """What it costs."""
        raise NotImplementedError


class RateDrop(Struct):
    """One model's streamed or unstreamed calls since their rate fell."""

    model: str
    streamed: bool
    calls: int
    rate: float | None
    usual_rate: float


class CacheProblem(Details):
    provider: str
    since_us: int
    drops: list[RateDrop]
    more_drops: int
    lost: int | None  # unknown if no model has a price

    def change(self) -> str:
        clauses = []
        for drop in self.drops:
            figures = {"rate": percent(drop.rate), "usual": percent(drop.usual_rate), "calls": number(drop.calls)}
            clauses.append(self._drop_wording(drop).format(model=drop.model, **figures))
        drops = pgettext("between clauses", "; ").join(_with_rest(clauses, self.more_drops))
        return _("Since {time}: {drops}.").format(time=_time_and_day(self.since_us), drops=drops)

    def impact(self) -> str:
        if self.lost is None:
            return _("The cost is unknown, since the model has no price.")
        return self._loss_wording().format(amount=usd(self.lost))

    def _drop_wording(self, drop: RateDrop) -> str:
        raise NotImplementedError

    def _loss_wording(self) -> str:
        raise NotImplementedError


class HitRateDrop(CacheProblem, tag="hit_rate_drop"):
    def title(self) -> str:
        wording = _("The prompt cache hit rate fell for {model} at {provider}")
        return wording.format(model=self.drops[0].model, provider=self.provider)

    def _drop_wording(self, drop: RateDrop) -> str:
        if drop.streamed:
            return _("{rate} on {calls} streamed calls, where {usual} is usual")
        return _("{rate} on {calls} unstreamed calls, where {usual} is usual")

    def _loss_wording(self) -> str:
        return _("About {amount} more than at the usual hit rate.")


class CacheFieldsMissing(CacheProblem, tag="cache_fields_missing"):
    def title(self) -> str:
        return _("{provider} has stopped reporting cache fields").format(provider=self.provider)

    def _drop_wording(self, drop: RateDrop) -> str:
        if drop.streamed:
            return _(
                "{rate} of the input of {calls} streamed calls to {model} came with cache fields, "
                "where {usual} is usual"
            )
        return _(
            "{rate} of the input of {calls} unstreamed calls to {model} came with cache fields, where {usual} is usual"
        )

    def _loss_wording(self) -> str:
        return _("About {amount} of the usual savings is unaccounted for: it is lost, or else the cost is overstated.")


class SpendSpike(Details, tag="spend_spike"):
    since_us: int
    hours: int
    spent: int
    usual: int
    excess: int
    top_model: str
    top_model_spent: int

    def title(self) -> str:
        return _("Spend is far above its usual level")

    def change(self) -> str:
        total = ngettext(
            "In the hour from {time} the project spent {spent}, where {usual} is usual.",
            "In the {hours} hours from {time} the project spent {spent}, where {usual} is usual.",
            self.hours,
        ).format(
            hours=number(self.hours), time=_time_and_day(self.since_us), spent=usd(self.spent), usual=usd(self.usual)
        )
        if not self.top_model:
            return total
        largest = _("The largest part, {amount}, went to {model}.")
        return sentences(total, largest.format(amount=usd(self.top_model_spent), model=self.top_model))

    def impact(self) -> str:
        return _("{amount} more than usual.").format(amount=usd(self.excess))


class BillingDrift(Details, tag="billing_drift"):
    provider: str
    first_day: date
    requests: int
    models: list[str]
    more_models: int
    billed: int
    computed: int
    overcharge: int  # negative if the provider billed less
    cause: str  # a key of `words.CAUSES`

    def title(self) -> str:
        if self.overcharge < 0:
            return _("{provider} is billing less than the computed cost").format(provider=self.provider)
        return _("{provider} is billing more than the computed cost").format(provider=self.provider)

    def change(self) -> str:
        return _(
            "Since {day}, {requests} requests to {models} were billed {billed}, against a computed {computed}. {cause}."
        ).format(
            day=day_and_month(self.first_day),
            requests=number(self.requests),
            models=listed(_with_rest(self.models, self.more_models)),
            billed=usd(self.billed),
            computed=usd(self.computed),
            cause=words.CAUSES[self.cause],
        )

    def impact(self) -> str:
        if self.overcharge < 0:
            return _("{amount} less than computed.").format(amount=usd(-self.overcharge))
        return _("{amount} more than computed.").format(amount=usd(self.overcharge))


class UnpricedModel(Details, tag="unpriced_model"):
    provider: str
    model: str
    first_day: date
    requests: int
    tokens: int
    billed: int

    def title(self) -> str:
        if not self.model:
            return _("No price for requests that name no model at {provider}").format(provider=self.provider)
        return _("No price for {model} at {provider}").format(model=self.model, provider=self.provider)

    def change(self) -> str:
        return ngettext(
            "Since {day}, {tokens} tokens in {requests} request could not be priced.",
            "Since {day}, {tokens} tokens in {requests} requests could not be priced.",
            self.requests,
        ).format(day=day_and_month(self.first_day), tokens=number(self.tokens), requests=number(self.requests))

    def impact(self) -> str:
        if not self.billed:
            return _("Their cost is left out of every total and budget, until you add a price and reprice.")
        wording = _("{provider} billed {amount}, which cannot be checked.")
        return wording.format(provider=self.provider, amount=usd(self.billed))


class BudgetWarning(Details, tag="budget"):
    dimension: str
    name: str  # of the project, user or model, or the tag's value
    month: date  # its first day
    threshold: int | None  # the percentage reached, or none if only the projection is over
    amount: int
    spent: int
    unpriced_requests: int
    overrun: int
    projected: int | None
    projected_overrun: int | None

    def title(self) -> str:
        budget = words.budget_name(self.dimension, self.name)
        if self.threshold is None:
            return _("{budget} is heading over budget").format(budget=budget)
        return _("{budget} has reached {share} of its budget").format(budget=budget, share=f"{self.threshold}%")

    def change(self) -> str:
        spend = _("Spend in {month} is {spent} of {amount}.")
        parts = [spend.format(month=Period.month(self.month), spent=usd(self.spent), amount=usd(self.amount))]
        if self.unpriced_requests:
            unpriced = _("Requests that could not be priced: {requests}.")
            parts.append(unpriced.format(requests=number(self.unpriced_requests)))
        return sentences(*parts)

    def impact(self) -> str:
        parts = []
        if self.overrun:
            parts.append(_("It is {amount} over.").format(amount=usd(self.overrun)))
        if self.projected_overrun:
            outlook = _("At this pace the month ends at {projected}, {overrun} over budget.")
        else:
            outlook = _("At this pace the month ends at {projected}, within budget.")
        parts.append(outlook.format(projected=usd(self.projected), overrun=usd(self.projected_overrun)))
        return sentences(*parts)


class Verbatim(Details, tag="verbatim"):
    """Sentences stored by 0.1.0 that its upgrade could not turn into parameters. They are shown as they were."""

    title_text: str
    change_text: str
    impact_text: str

    def title(self) -> str:
        return self.title_text

    def change(self) -> str:
        return self.change_text

    def impact(self) -> str:
        return self.impact_text


_Stored = HitRateDrop | CacheFieldsMissing | SpendSpike | BillingDrift | UnpricedModel | BudgetWarning | Verbatim


def to_json(details: Details) -> dict[str, Any]:
    return to_builtins(details)


def from_json(stored: dict[str, Any]) -> Details:
    return convert(stored, _Stored)


def _time_and_day(timestamp_us: int) -> str:
    moment = local(timestamp_us)
    return _("{time} on {day}").format(time=f"{moment:%H:%M %Z}", day=day_and_month(moment))


def _with_rest(items: list[str], more: int) -> list[str]:
    if more:
        return [*items, ngettext("and {count} more", "and {count} more", more).format(count=number(more))]
    return items
