"""Chooses the slices that drove a change.

It takes the value of one dimension that holds the most change in the least traffic, narrows that by a second dimension
if nearly all of the change stays, sets those requests aside, and looks again among the rest.
"""

from collections.abc import Iterator
from math import copysign, isclose, sqrt
from typing import NamedTuple

from dashboard.queries.explain.comparison import Slice
from dashboard.queries.explain.slices import Finder, Move, Values

MOST_DRIVERS = 4
NEARLY_ALL = 0.85
LEAST_SHARE = 0.1  # of the whole change, for a slice to be named
ABOUT_THE_SAME = 0.01  # a change below this share of spend
_LEAST_OF_SPEND = 1 / 5000  # which also bounds how many values are read
_NEW_FACTOR = 8  # a value with this many times more requests on one side is new, or gone
_REPLACED = 3  # a new value is set against this many that fell
_NOISE = 3  # standard deviations
_MANY_VALUES = 1000
_LEAST_GAIN = 0.15  # for a second dimension to be named
# Two slices are taken for the same traffic if their requests and their changes differ by less than these shares.
_ALIKE_REQUESTS, _ALIKE_CHANGE = 0.08, 0.02


class Found(NamedTuple):
    slice: Slice
    stands_out: bool  # it moved much faster than the other requests
    replaces: bool  # much of its change is traffic that had another value before, as when a release follows another


class _Candidate(NamedTuple):
    slice: Slice
    move: Move
    credit: float  # the size of its change, less what only came from other values or went to them
    replaces: bool

    @property
    def dimension(self) -> str:
        """The one that was added last."""
        return list(self.slice)[-1]

    @property
    def is_named(self) -> bool:
        return None not in self.slice.values()


def drivers(finder: Finder, whole: Move) -> list[Found]:
    least = max(abs(whole.change) * LEAST_SHARE, max(whole.spend, whole.base_spend) * _LEAST_OF_SPEND, 1)
    everywhere = finder.everywhere(least / 2)
    remaining = {name: values for name, values in everywhere.items() if _is_worth_another_look(values)}
    candidates = list(_candidates(everywhere, {}))
    best = _clearest([one for one in candidates if _is_real(one, least, whole, None)], whole)
    stands_out = best is not None
    first = best = best or _largest(candidates, whole)
    found: list[Found] = []
    taken: list[Slice] = []
    rest = whole
    while best and len(found) < MOST_DRIVERS:
        parts = finder.within(best.slice, taken, abs(best.move.change) / 20, remaining)
        narrow = _narrowed(best, parts)
        found.append(Found(narrow.slice, stands_out, narrow.replaces))
        taken.append(best.slice)
        remaining = {name: values.less(parts[name]) for name, values in remaining.items()}
        rest, stands_out = rest.less(best.move), True
        candidates = [one for one in _candidates(remaining, {}) if _is_mostly_its_own(one, everywhere)]
        best = _clearest([one for one in candidates if _is_real(one, least, whole, first)], rest)
    return found


def is_about_the_same(move: Move) -> bool:
    return abs(move.change) <= max(move.spend, move.base_spend) * ABOUT_THE_SAME


def _is_worth_another_look(values: Values) -> bool:
    """A dimension with many values is slow to read, and if none of them moved it has nothing to add."""
    has_moves = any(_is_a_slice(value, move, values) for value, move in values.moves.items() if value is not None)
    return values.distinct > 1 and (values.distinct < _MANY_VALUES or has_moves)


def _is_a_slice(value: object, move: Move, values: Values) -> bool:
    is_one_request = values.is_unique and value is not None and not move.has_several
    return not is_one_request and move.both_requests > 1e-9


def _is_mostly_its_own(one: _Candidate, everywhere: dict[str, Values]) -> bool:
    """Otherwise its change is mainly that of a driver which is named already."""
    ((dimension, value),) = one.slice.items()
    in_all = everywhere[dimension].moves[value].change
    return in_all * one.move.change > 0 and abs(one.move.change) >= abs(in_all) * 0.6


def _candidates(by_dimension: dict[str, Values], inside: Slice) -> Iterator[_Candidate]:
    for dimension, values in by_dimension.items():
        if dimension in inside:
            continue
        by_change = sorted(values.moves.values(), key=lambda move: move.change)
        new_or_gone = [move for move in by_change if _is_new_or_gone(move)]
        for value, move in values.moves.items():
            if not _is_a_slice(value, move, values) or (dimension, value) == ("status", "ok"):
                continue
            others = by_change if _is_new_or_gone(move) else new_or_gone
            furthest = others[:_REPLACED] if move.change > 0 else others[-_REPLACED:]
            opposite = [other for other in furthest if other.change * move.change < 0]
            yield _candidate({**inside, dimension: value}, move, opposite)


def _candidate(part: Slice, move: Move, opposite: list[Move]) -> _Candidate:
    """If a tenant's 200 calls stop while others make 10 more, at most a twentieth of its change went to them."""
    spend_replaced = sum(abs(other.change) for other in opposite)
    calls_replaced = sum(abs(other.more_requests) for other in opposite)
    if move.more_requests:
        spend_replaced = min(spend_replaced, abs(move.change * calls_replaced / move.more_requests))
    credit = max(abs(move.change) - spend_replaced, 0)
    return _Candidate(part, move, credit, replaces=calls_replaced * 2 > abs(move.more_requests) > 0)


def _is_new_or_gone(move: Move) -> bool:
    return min(move.requests, move.base_requests) * _NEW_FACTOR <= max(move.requests, move.base_requests)


def _clearest(candidates: list[_Candidate], rest: Move) -> _Candidate | None:
    """Production holds all of a tenant's spike, but so much else that the tenant is the better answer."""

    def clarity(one: _Candidate) -> float:
        score = one.credit * _left_out(one.move, rest) if _has_both_sides(rest) else one.credit
        if one.replaces:
            score /= 2
        return score if one.is_named else score * 0.7

    clear = [one for one in candidates if _stands_out(one.move, rest)]
    return _plainest_name(max(clear, key=clarity), clear) if clear else None


def _plainest_name(best: _Candidate, candidates: list[_Candidate]) -> _Candidate:
    """A feature and the model that nearly all its calls use are the same traffic, and people know it by the feature."""
    if best.dimension not in ("model", "provider"):
        return best

    def is_alike(one: _Candidate) -> bool:
        return (
            (one.is_named, one.replaces) == (best.is_named, best.replaces)
            and isclose(one.move.both_requests, best.move.both_requests, rel_tol=_ALIKE_REQUESTS)
            and isclose(one.move.change, best.move.change, rel_tol=_ALIKE_CHANGE)
        )

    tags = (one for one in candidates if one.dimension.startswith("tag:"))
    return next(filter(is_alike, tags), best)


def _stands_out(move: Move, whole: Move) -> bool:
    """At least half of its change is more than it would have had at the pace of the other requests."""
    others = whole.less(move)
    if not _has_both_sides(whole):  # nothing has a pace, so it need only be more than another name for the whole
        return _left_out(move, whole) >= _LEAST_GAIN
    if others.base_spend < 1:
        return False
    expected = move.base_spend * others.change / others.base_spend
    return copysign(1, move.change) * (move.change - expected) >= abs(move.change) / 2


def _has_both_sides(move: Move) -> bool:
    return move.spend >= 1 and move.base_spend >= 1


def _is_real(one: _Candidate, least: float, whole: Move, first: _Candidate | None) -> bool:
    """A count of random calls varies by its square root. A large part of the change is named all the same."""
    move = one.move
    if first:
        is_small_offset = move.change * whole.change < 0 and one.credit < abs(whole.change) / 4
        if one.replaces or is_small_offset:
            return False
        is_large = one.credit >= max(abs(whole.change) / 4, abs(first.move.change) * NEARLY_ALL)
    else:
        is_large = one.credit >= abs(whole.change) / 4 and move.change * whole.change > 0
    deviation = (move.spend + move.base_spend) / sqrt(move.both_requests)
    return one.credit >= least and (is_large or one.credit >= _NOISE * deviation)


def _largest(candidates: list[_Candidate], whole: Move) -> _Candidate | None:
    """For a change that no slice stands out in. What came with it, such as a release, is the best lead."""
    named = [one for one in candidates if one.is_named and abs(one.move.change) >= 1]
    if is_about_the_same(whole):
        return max(named, key=lambda one: (abs(one.move.change), _left_out(one.move, whole)), default=None)
    same_way = [one for one in named if one.move.change * whole.change > 0]
    most = max((one.credit for one in same_way), default=0)
    near = [one for one in same_way if one.credit >= most * NEARLY_ALL]
    return max(near, key=lambda one: (one.replaces, one.credit), default=None)


def _narrowed(wide: _Candidate, by_dimension: dict[str, Values]) -> _Candidate:
    """Its narrowest part that holds nearly all of its change. Two tags that always go together leave nothing out."""

    def kept(part: _Candidate) -> float:
        return part.move.change / wide.move.change

    def gain(part: _Candidate) -> float:
        """Leaving out a tenth of the calls is no gain if that also leaves out a tenth of the change."""
        return _left_out(part.move, wide.move) - 2 * max(1 - part.credit / abs(wide.move.change), 0)

    def is_its_own(part: _Candidate) -> bool:
        """A release that was live during a spike also took over the usual calls, which are no part of the change."""
        return not part.replaces and part.credit >= abs(part.move.change) * NEARLY_ALL

    parts = [part for part in _candidates(by_dimension, wide.slice) if kept(part) >= NEARLY_ALL and is_its_own(part)]
    narrower = [part for part in parts if gain(part) >= _LEAST_GAIN]
    if wide.replaces or not narrower:
        return wide
    return _plainest_name(max(narrower, key=lambda part: (part.is_named, gain(part))), narrower)


def _left_out(part: Move, whole: Move) -> float:
    """The share of the whole's requests that lie outside the part on both sides, or on the one side that has any."""
    others = whole.less(part)
    if min(whole.requests, whole.base_requests) < 1e-9:
        return others.both_requests / whole.both_requests
    return max(min(others.requests, others.base_requests), 0) / min(whole.requests, whole.base_requests)
