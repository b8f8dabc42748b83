"""Any figures of any selection, by any dimensions.

The rollups answer where they can, and the column copy otherwise. A `day`, `week` or `month` is given as its first
date, an `hour` as the microsecond that it began, and a `project` as its id.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from dashboard.queries.figures import FIGURES, TOTALS
from dashboard.queries.question import REST, Question
from dashboard.queries.rollups import Pruned
from dashboard.queries.scan import scan, stream
from dashboard.queries.selection import Selection
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot

Figures = dict[str, Any]


@dataclass
class Group:
    key: tuple[Any, ...]  # a value for each dimension
    figures: Figures
    over: dict[Any, Figures] = field(default_factory=dict)  # the same figures by time, where it has requests

    @property
    def totals(self) -> Totals:
        """Only if every one of `TOTALS` was asked for."""
        return Totals._make(self.figures[name] for name in TOTALS)


@dataclass
class Breakdown:
    whole: Group
    groups: list[Group]
    rest: Group  # of the whole, in none of `groups`
    pruned: Pruned | None
    has_more: bool  # groups rank below these

    @property
    def totals(self) -> Totals:
        return self.whole.totals


def aggregate(
    selection: Selection,
    group_by: Sequence[str] = (),
    *,
    figures: Sequence[str] = TOTALS,
    sort: str | None = "spend",
    rising: bool = False,
    limit: int | None = None,
    offset: int = 0,
    over: str | None = None,
    charted: int | None = None,
    keys: Sequence[tuple[Any, ...]] | None = None,
) -> Breakdown:
    """Groups rank by the figure `sort`, largest first unless `rising`, or by key if it is `None`.

    Each figure takes time, so ask for those that are shown; `requests` always comes too. Give a `limit` unless the
    groups are known to be few. `over` is a dimension of time, by which every group is split again for a chart.
    With `charted`, only so many groups are. `keys` names the groups to give, in place of those that rank first.
    """
    with snapshot():
        question = Question(selection, group_by, figures, sort, over)
        ranked = question.listing(keys) if group_by and keys is not None else question.ranking(rising, limit, offset)
        rows = scan(selection, question.breakdown(ranked, charted), question.parameters, question.dimensions)
    nothing = {name: FIGURES[name].of_nothing for name in question.figures}
    whole, rest = Group((), nothing), Group((), nothing)
    by_rank: dict[int | None, Group] = {None: whole, REST: rest}
    has_more = False
    for rank, is_for_all_time, time, more, *values in rows:
        key, amounts = tuple(values[: len(group_by)]), values[len(group_by) :]
        group = by_rank.setdefault(rank, Group(key, {}))
        found = dict(zip(question.figures, amounts, strict=True))
        if is_for_all_time:
            group.figures = found
        elif time is not None:
            group.over[time] = found
        has_more |= bool(more)
    groups = [by_rank[rank] for rank in sorted(filter(None, by_rank))]
    return Breakdown(whole, groups, rest, question.pruned, has_more)


def totals_of(selection: Selection) -> Totals:
    return aggregate(selection).totals


def totals_by(selection: Selection, *dimensions: str) -> dict[Any, Totals]:
    """By one dimension's value, or by a tuple of several. For groups that are known to be few."""
    groups = every_group(selection, dimensions, sort=None)
    return {group.key[0] if len(dimensions) == 1 else group.key: group.totals for group in groups}


def every_group(
    selection: Selection,
    group_by: Sequence[str],
    *,
    figures: Sequence[str] = TOTALS,
    sort: str | None = "spend",
    rising: bool = False,
) -> Iterator[Group]:
    """In bounded memory, for an export. Pruned requests that no group can be told for are left out."""
    width = len(group_by)
    with snapshot():
        question = Question(selection, group_by, figures, sort, over=None)
        rows = stream(selection, question.every_group(rising), question.parameters, question.dimensions)
        row = next(rows, None)  # which chooses the files, and so must share the rollups' moment
    while row:
        yield Group(row[:width], dict(zip(question.figures, row[width:], strict=True)))
        row = next(rows, None)
