from datetime import date
from typing import Self

from msgspec import Struct

from dashboard.queries import rollups


class Pruned(Struct):
    """Pruned requests that the answer cannot place. Unless `in_totals`, it leaves out up to this many."""

    requests: int
    since: date
    until: date
    in_totals: bool

    @classmethod
    def of(cls, found: rollups.Pruned | None) -> Self | None:
        return cls(found.requests, *found.days, found.in_totals) if found else None
