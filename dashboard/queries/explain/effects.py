"""Splits a change in spend into five effects.

Each call on one side is paired with a call on the other, the most alike first. Calls left over are `volume`. Within a
pair, tokens that went from one input bucket to another are `cache`, other tokens are `size`, and a different rate is
`price` on the same model and `model_mix` across two.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dashboard.queries.explain.cells import INPUT_ITEMS, OTHER, TOKEN_ITEMS, Cell, Charge


class Effects(NamedTuple):
    """In ticks."""

    volume: int = 0
    size: int = 0
    model_mix: int = 0
    cache: int = 0
    price: int = 0


@dataclass
class _Calls:
    """The calls of one cell that are not paired yet."""

    cell: Cell
    count: float
    each: dict[str, Charge]  # for one call


# What paired calls have in common, from the most to the least, and whether that includes their model.
_PAIRINGS: Sequence[tuple[Callable[[Cell], Hashable], bool]] = (
    (lambda cell: (cell.in_driver, cell.provider, cell.model), True),
    (lambda cell: (cell.in_driver, cell.has_amount), False),
    (lambda cell: (cell.provider, cell.model), True),
    (lambda cell: cell.has_amount, False),
    (lambda cell: None, False),
)


def effects(cells: Sequence[Cell], change: int, weight: float = 1, base_weight: float = 1) -> Effects:
    """They add up to `change` exactly. Each side's calls are multiplied by its weight."""
    active = [cell for cell in cells if not cell.is_idle]
    now = [_calls(cell, weight) for cell in active if cell.is_now]
    base = [_calls(cell, base_weight) for cell in active if cell.is_base]
    amounts: dict[str, float] = dict.fromkeys(Effects._fields, 0)
    for key, same_model in _PAIRINGS:
        after = _grouped(now, key)
        for common, before in _grouped(base, key).items():
            if common in after:
                _pair(before, after[common], same_model, amounts)
    amounts["volume"] = sum(map(_cost, now)) - sum(map(_cost, base))
    ticks = {name: round(amount) for name, amount in amounts.items()}
    ticks[max(ticks, key=lambda name: abs(ticks[name]))] += change - sum(ticks.values())  # what rounding left over
    return Effects(**ticks)


def _calls(cell: Cell, weight: float) -> _Calls:
    return _Calls(cell, cell.totals.requests * weight, cell.charges)


def _cost(calls: _Calls) -> float:
    return calls.count * sum(charge.quantity * charge.rate for charge in calls.each.values())


def _grouped(side: Iterable[_Calls], key: Callable[[Cell], Hashable]) -> dict[Hashable, list[_Calls]]:
    groups = defaultdict(list)
    for calls in side:
        if calls.count:
            groups[key(calls.cell)].append(calls)
    return groups


def _pair(before: list[_Calls], after: list[_Calls], same_model: bool, amounts: dict[str, float]) -> None:
    """Pairs as many as the smaller side has, and adds their differences to `amounts`."""
    counts = [sum(calls.count for calls in side) for side in (before, after)]
    paired = min(counts)
    for name, amount in _difference(_average(before), _average(after), same_model).items():
        amounts[name] += amount * paired
    for side, count in zip((before, after), counts, strict=True):
        for calls in side:
            calls.count *= 1 - paired / count


def _average(side: list[_Calls]) -> dict[str, Charge]:
    if len(side) == 1:
        return side[0].each
    average = {}
    for item in (*TOKEN_ITEMS, OTHER):
        parts = [(calls.count * calls.each[item].quantity, calls.each[item]) for calls in side]
        quantity = sum(some for some, _ in parts)
        average[item] = Charge(
            quantity / sum(calls.count for calls in side),
            sum(some * charge.rate for some, charge in parts) / quantity,
            sum(some * charge.short_rate for some, charge in parts) / quantity,
        )
    return average


def _difference(before: dict[str, Charge], after: dict[str, Charge], same_model: bool) -> dict[str, float]:
    """Between two calls. Valuing quantities at the mean rate, and rates at the mean quantity, leaves no remainder."""
    rate_effect = "price" if same_model else "model_mix"
    amounts = {"size": 0.0, rate_effect: 0.0}
    moves = {}
    for item, old in before.items():
        new = after[item]
        quantity = (old.quantity + new.quantity) / 2
        moves[item] = new.quantity - old.quantity, (old.rate + new.rate) / 2
        surcharge = quantity * _change_in_surcharge(old, new) if same_model else 0
        amounts[rate_effect] += quantity * (new.rate - old.rate) - surcharge
        amounts["size"] += surcharge
    if not same_model:  # two models' other charges are not in the same units
        more, rate = moves.pop(OTHER)
        amounts[rate_effect] += more * rate
    amounts["cache"] = _moved_between_buckets([moves[item] for item in INPUT_ITEMS])
    amounts["size"] += sum(more * rate for more, rate in moves.values()) - amounts["cache"]
    return amounts


def _change_in_surcharge(old: Charge, new: Charge) -> float:
    """The part of a rate's change that comes from prompts passing a long-context threshold."""
    if not (old.short_rate and new.short_rate):
        return 0
    return (new.rate / new.short_rate - old.rate / old.short_rate) * (old.short_rate + new.short_rate) / 2


def _moved_between_buckets(moves: list[tuple[float, float]]) -> float:
    """What it cost that some buckets gained the tokens that others lost. Each move is a count and its rate."""
    gained = [(more, rate) for more, rate in moves if more > 0]
    lost = [(-more, rate) for more, rate in moves if more < 0]
    if not (gained and lost):
        return 0
    moved = min(sum(count for count, _ in side) for side in (gained, lost))
    return moved * (_mean_rate(gained) - _mean_rate(lost))


def _mean_rate(moves: list[tuple[float, float]]) -> float:
    return sum(count * rate for count, rate in moves) / sum(count for count, _ in moves)
