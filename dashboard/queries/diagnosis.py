"""A problem with one model's prompt cache, and how large it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dashboard import cache_examples, formatting
from dashboard.periods import DAY
from dashboard.queries.cache_traffic import NO_SESSION, Cell, DailySum, Traffic, bad_days, requests_by_day
from dashboard.words.problems import PROBLEMS, Problem

NOTABLE_SHARE = 0.1  # of the turns that could have hit
NOTABLE_LOSS = 0.05  # of the cost


@dataclass(eq=False)
class Diagnosis:
    traffic: Traffic
    code: str  # a key of `PROBLEMS`
    filters: dict[str, str]  # those of Logs that show its requests: a verdict, a billing cause or neither
    requests: int
    share: float
    money: int | None  # `None` if the model has no price
    up_to: bool
    first_call: int | None = None  # the time of the first that was read, where it was found by reading calls
    sampled_from: Sequence[DailySum] = ()  # the first day that its figures are scaled up to, where they are

    @property
    def problem(self) -> Problem:
        return PROBLEMS[self.code]

    @property
    def fix(self) -> str:
        traffic = self.traffic.every_outcome or self.traffic
        failed = traffic.count(self.verdict or "") or self.requests
        one_in = formatting.number(round((failed + traffic.count("hit", "partial")) / failed))
        return str(self.problem.fix).format(one_hour=formatting.usd(abs(traffic.totals.hour_saving)), one_in=one_in)

    @property
    def example(self) -> str:
        return cache_examples.example(self.problem.example, self.traffic.caching.api)

    @property
    def verdict(self) -> str | None:
        return self.filters.get("verdict")

    @property
    def is_notable(self) -> bool:
        return self.share >= NOTABLE_SHARE or (self.money or 0) > self.traffic.totals.cost * NOTABLE_LOSS

    @property
    def sampled(self) -> bool:
        return bool(self.sampled_from)

    @cached_property
    def first_sums(self) -> Sequence[DailySum]:
        """Its requests on the day that it began, leaving out earlier days on which it was much rarer."""
        if self.first_call:
            return self.sampled_from
        sums = self.traffic.matching(self._matches)
        parts = requests_by_day(sums)
        whole = requests_by_day(self.traffic.matching(lambda cell: cell.verdict != NO_SESSION or not self.verdict))
        first_day = bad_days(parts, whole)[0]
        if min(parts) == first_day - DAY:  # it began late on the day before
            first_day -= DAY
        return [part for part in sums if part.day == first_day]

    @property
    def session_order(self) -> str:
        """For the list of its sessions. Parallel and unreported turns lose nothing, so they go by spend."""
        return "lost" if self.traffic.verdicts[self.filters["verdict"]].lost else "spend"

    def _matches(self, cell: Cell) -> bool:
        return all(getattr(cell, name) == value for name, value in self.filters.items())
