"""What is asked of a selection's groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Question:
    group_by: Sequence[str] = ()
    sort: str | None = "spend"  # the figure that groups rank by, or `None` for their keys
    rising: bool = False
    limit: int | None = None  # give one unless the groups are known to be few
    offset: int = 0
    over: str | None = None  # a dimension of time, by which every group is split again for a chart
    charted: int | None = None  # only so many groups are split by `over`
    keys: Sequence[tuple[Any, ...]] | None = None  # the groups to give, in place of those that rank first

    @property
    def dimensions(self) -> list[str]:
        return [*self.group_by, self.over] if self.over else list(self.group_by)

    @property
    def sorted_figures(self) -> list[str]:
        """The figure that has to be worked out for every group, if there is one."""
        return [self.sort] if self.sort and self.group_by and self.keys is None else []
