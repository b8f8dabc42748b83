"""Any figures of any selection, by any dimensions.

The rollups answer where they can, and the column copy otherwise. A `day`, `week` or `month` is given as its first
date, an `hour` as the microsecond that it began, and a `project` as its id.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from dashboard.queries.figures import FIGURES, TOTALS
from dashboard.queries.grouping import REST, Grouping
from dashboard.queries.question import Question
from dashboard.queries.rollups import Pruned
from dashboard.queries.scan import scan, stream
from dashboard.queries.selection import Selection
from dashboard.queries.source import Source
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot

Figures = dict[str, Any]
_every_measure = itemgetter(*TOTALS)


@dataclass
class Group:
    key: tuple[Any, ...]  # a value for each dimension
    figures: Figures
    over: dict[Any, Figures] = field(default_factory=dict)  # the same figures by time, where it has requests

    @property
    def totals(self) -> Totals:
        """Only if every one of `TOTALS` was asked for."""
        return Totals._make(_every_measure(self.figures))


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
    """See `Question`. Each figure takes time, so ask for those that are shown; `requests` always comes too."""
    return answers(selection, figures, Question(group_by, sort, rising, limit, offset, over, charted, keys))[0]


def answers(selection: Selection, figures: Sequence[str], *questions: Question) -> list[Breakdown]:
    """Questions about the same dimensions, such as a table's and its chart's, share one pass over the requests."""
    if len({frozenset(question.dimensions) for question in questions}) > 1:
        with snapshot():
            return [answers(selection, figures, question)[0] for question in questions]
    with snapshot():
        source = Source(selection, figures, questions)
        breakdowns = " UNION ALL ".join(
            f"SELECT {number} AS question, * FROM ({Grouping(source, question).breakdown()})"
            for number, question in enumerate(questions)
        )
        rows = scan(selection, f"WITH {source.definition()} {breakdowns}", source.parameters, source.dimensions)
    return [
        _breakdown(source, question, [row[1:] for row in rows if row[0] == number])
        for number, question in enumerate(questions)
    ]


def _breakdown(source: Source, question: Question, rows: list[Any]) -> Breakdown:
    nothing = {name: FIGURES[name].of_nothing for name in source.figures}
    whole, rest = Group((), nothing), Group((), nothing)
    by_rank: dict[int | None, Group] = {None: whole, REST: rest}
    positions = [source.dimensions.index(name) for name in question.group_by]
    has_more = False
    for rank, is_for_all_time, time, more, *values in rows:
        if rank not in by_rank:
            by_rank[rank] = Group(tuple(values[position] for position in positions), {})
        found = dict(zip(source.figures, values[len(source.dimensions) :], strict=True))
        if is_for_all_time:
            by_rank[rank].figures = found
        elif time is not None:
            by_rank[rank].over[time] = found
        has_more |= bool(more)
    groups = [by_rank[rank] for rank in sorted(filter(None, by_rank))]
    return Breakdown(whole, groups, rest, source.pruned, has_more)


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
        question = Question(group_by, sort, rising)
        source = Source(selection, figures, [question])
        statement = f"WITH {source.definition()} {Grouping(source, question).every_group()}"
        rows = stream(selection, statement, source.parameters, source.dimensions)
        row = next(rows, None)  # which chooses the files, and so must share the rollups' moment
    while row:
        yield Group(row[:width], dict(zip(source.figures, row[width:], strict=True)))
        row = next(rows, None)
