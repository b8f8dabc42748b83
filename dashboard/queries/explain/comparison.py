"""Two sets of requests that are compared, and SQL over both at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from dashboard.periods import midnight
from dashboard.queries import names, rollups
from dashboard.queries.scan import Parameters, column_of, scan
from dashboard.queries.selection import Selection
from ingest.columns import duck
from ingest.models.measures import MEASURES

Slice = Mapping[str, Any]  # a value for each of some dimensions
_IN_ROLLUPS = ("model", "provider", "project", "status")


@dataclass(frozen=True)
class Comparison:
    """The two selections differ either in their times, or in their value of `dimension`. Both have their bounds set."""

    now: Selection
    base: Selection
    dimension: str = ""

    @property
    def values(self) -> tuple[str, str]:
        """Of `dimension`, now and in the base. Empty text where there is none."""
        now, base = (next(iter(side.only.get(self.dimension, ())), "") for side in (self.now, self.base))
        return now, base


@dataclass(frozen=True)
class Rows:
    """A comparison's requests. With `from_rollups`, the daily sums that stand in for them once they are pruned."""

    comparison: Comparison
    from_rollups: bool = False

    @cached_property
    def dimensions(self) -> list[str]:
        """Those that can tell its rows apart. Of two that say the same, the earlier is the one to name."""
        if self.from_rollups:
            return list(_IN_ROLLUPS)
        tags = sorted(f"tag:{name}" for name in names.tag_names(self._both))
        return [name for name in (*tags, "user", *_IN_ROLLUPS, "session_id") if name != self.comparison.dimension]

    def query(self, statement: str, dimensions: Iterable[str], parameters: Parameters) -> list[Any]:
        """In `statement`, `$rows` is a table with `is_now`, `is_base`, every measure, and these dimensions' columns."""
        table, own = self._rollups if self.from_rollups else self._requests
        keys = [name for name in (*dimensions, self.comparison.dimension) if name.startswith("tag:")]
        return scan(self._both, statement.replace("$rows", f"({table})"), own | parameters, keys)

    @cached_property
    def _both(self) -> Selection:
        now, base, dimension = self.comparison.now, self.comparison.base, self.comparison.dimension
        if dimension:
            return replace(now, only={**now.only, dimension: (*now.only[dimension], *base.only[dimension])})
        return replace(now, since=min(now.since or 0, base.since or 0), until=max(now.until or 0, base.until or 0))

    @cached_property
    def _requests(self) -> tuple[str, Parameters]:
        parameters: Parameters = {}
        tests = []
        for side in (self.comparison.now, self.comparison.base):
            if dimension := self.comparison.dimension:
                matches = [holds({dimension: value}, parameters, "side") for value in side.only[dimension]]
                tests.append(" OR ".join(matches) or "false")
            else:
                tests.append(f"timestamp >= {side.since:d} AND timestamp < {side.until:d}")
        sides = f"SELECT *, {tests[0]} AS is_now, {tests[1]} AS is_base FROM $requests"
        return f"SELECT * FROM ({sides}) WHERE is_now OR is_base", parameters

    @cached_property
    def _rollups(self) -> tuple[str, Parameters]:
        types = {"is_now": "BOOLEAN", "timestamp": "BIGINT", "model": "VARCHAR", "provider": "VARCHAR"}
        types |= {"project_id": "BIGINT", "status": "VARCHAR"} | dict.fromkeys(MEASURES, "HUGEINT")
        rows = []
        for is_now, side in ((True, self.comparison.now), (False, self.comparison.base)):
            for key, amounts in rollups.by_day(rollups.days(side), ["day", *_IN_ROLLUPS], list(MEASURES)):
                day, *values = key or ()
                rows.append([is_now, midnight(day), *values, *map(str, amounts)])  # JSON would round a large sum
        columns = {name: (kind, [row[n] for row in rows]) for n, (name, kind) in enumerate(types.items())}
        table, parameters = duck.table_of("sums", columns)
        return f"SELECT *, NOT is_now AS is_base, 0 AS card, 0 AS cache_write_1h FROM ({table})", parameters


def holds(part: Slice, parameters: Parameters, prefix: str = "slice") -> str:
    """SQL that is true for the rows in that slice, and false for the rest. It adds to `parameters`."""
    tests = []
    for dimension, value in part.items():
        column = column_of(dimension)
        if value is None:
            tests.append(f"{column} IS NULL")
        else:
            name = f"{prefix}_{len(parameters)}"
            parameters[name] = value
            tests.append(f"{column} IS NOT DISTINCT FROM ${name}")
    return f"({' AND '.join(tests) or 'true'})"


def dimensions_of(slices: Sequence[Slice]) -> list[str]:
    return list(dict.fromkeys(dimension for part in slices for dimension in part))
