"""Reads what each provider's requests for one model came to."""

from collections import defaultdict
from typing import NamedTuple

from dashboard.queries.compare.models import Model
from dashboard.queries.scan import Parameters, scan
from dashboard.queries.selection import Selection


class Tokens(NamedTuple):
    """Quantities, each named after the item of a rate card that prices it."""

    uncached_input: int = 0
    cache_read: int = 0
    cache_write: int = 0  # for less than an hour
    cache_write_1h: int = 0
    output: int = 0
    request: int = 0  # calls that did not fail, for a provider that charges by the call

    @property
    def input(self) -> int:
        return self.uncached_input + self.cache_read + self.cache_write + self.cache_write_1h

    @property
    def total(self) -> int:
        return self.input + self.output


class Part(NamedTuple):
    """One provider's requests that were priced by the same card and billed in the same way."""

    card: int
    cause: str | None  # None if no charge is known
    is_counted: bool  # it has both money and the tokens that it paid for, or it is a failed call or a refund
    requests: int
    money: int  # what was billed, or else the cost
    cost: int
    reported_input: int
    exempt_input: int
    warm_turns: int
    tokens: Tokens


class Latency(NamedTuple):
    """Of the calls that succeeded, in milliseconds."""

    requests: int = 0
    median: int | None = None
    p95: int | None = None


_PARTS = """SELECT provider, card, cause,
        coalesce(coalesce(billed, cost) IS NOT NULL AND (
            uncached_input IS NOT NULL OR output IS NOT NULL OR status = 'error' OR billed < 0), false) AS is_counted,
        count(*), sum(coalesce(billed, cost)), sum(cost), sum(reported_input), sum(exempt_input), sum(warm_turns),
        sum(uncached_input), sum(cache_read), sum(cache_write) - coalesce(sum(cache_write_1h), 0), sum(cache_write_1h),
        sum(output), count(*) FILTER (status <> 'error' AND coalesce(billed, 0) >= 0)
    FROM $requests WHERE {where} GROUP BY provider, card, cause, is_counted"""
_SERVICE = """SELECT provider, count(*) FILTER (status = 'error'), count(latency_ms) FILTER (status = 'ok'),
        quantile_disc(latency_ms, [0.5, 0.95]) FILTER (status = 'ok')
    FROM $requests WHERE {where} GROUP BY provider"""


class Sample(NamedTuple):
    provider: str
    parts: list[Part]
    errors: int
    latency: Latency


def samples(selection: Selection, model: Model, others: list[Model]) -> list[Sample]:
    """`others` are the models in use, one of which may go by the same name at another provider."""
    selection = selection.where("model", *model.spellings)
    where, parameters = _without_namesakes(model, others)
    parts = defaultdict(list)
    for provider, card, cause, is_counted, *sums in scan(selection, _PARTS.format(where=where), parameters):
        amounts = [amount or 0 for amount in sums]
        split = len(amounts) - len(Tokens._fields)
        parts[provider].append(Part._make([card, cause, is_counted, *amounts[:split], Tokens._make(amounts[split:])]))
    return [
        Sample(provider, parts[provider], errors, Latency(timed, *(quantiles or ())))
        for provider, errors, timed, quantiles in scan(selection, _SERVICE.format(where=where), parameters)
    ]


def _without_namesakes(model: Model, others: list[Model]) -> tuple[str, Parameters]:
    spellings = set(model.spellings)
    namesakes = [pair for other in others if other is not model for pair in other.requests if pair[1] in spellings]
    conditions = ["true"]
    parameters: Parameters = {}
    for number, (provider, name) in enumerate(namesakes):
        conditions.append(f"NOT (provider = $provider_{number} AND model = $model_{number})")
        parameters |= {f"provider_{number}": provider, f"model_{number}": name}
    return " AND ".join(conditions), parameters


def tokens_of(parts: list[Part]) -> Tokens:
    return Tokens._make(map(sum, zip(Tokens(), *(part.tokens for part in parts), strict=True)))
