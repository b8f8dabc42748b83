"""A problem with one model's prompt cache: how large it is, when it began, and where to look."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dashboard import cache_examples, formatting
from dashboard.periods import DAY, local
from dashboard.queries.cache_traffic import MOST_READ, NO_SESSION, DailyCell, Traffic, bad_days
from dashboard.words.problems import PROBLEMS, Problem

WORST_SESSIONS = 3
NOTABLE_SHARE = 0.1  # of the turns that could have hit
NOTABLE_LOSS = 0.05  # of the cost


class WorstSession(NamedTuple):
    pk: int
    session_id: str
    money: int
    turns: int


@dataclass
class Diagnosis:
    traffic: Traffic
    code: str  # a key of `PROBLEMS`
    filters: dict[str, str]  # those of Logs that show its requests: a verdict, a billing cause or neither
    requests: int
    share: float
    money: int | None  # `None` if the model has no price
    up_to: bool
    began_at: int | None = None  # where it was found by reading requests
    sampled: bool = False  # its figures are scaled up from some of the requests

    @property
    def problem(self) -> Problem:
        return PROBLEMS[self.code]

    @property
    def fix(self) -> str:
        tried = self.requests + self.traffic.count("hit", "partial")
        one_hour = formatting.usd(abs(self.traffic.totals.hour_saving))
        return str(self.problem.fix).format(one_hour=one_hour, one_in=formatting.number(round(tried / self.requests)))

    @property
    def example(self) -> str:
        return cache_examples.example(self.problem.example, self.traffic.caching.api)

    @property
    def verdict(self) -> str | None:
        return self.filters.get("verdict")

    @property
    def is_notable(self) -> bool:
        return self.share >= NOTABLE_SHARE or (self.money or 0) > self.traffic.totals.cost * NOTABLE_LOSS

    @cached_property
    def began(self) -> int:
        """Its first request of the period, leaving out earlier days on which it was much rarer."""
        if self.began_at is not None:
            return self.began_at
        parts = {day: totals.requests for day, totals in self.traffic.by_day(self._matches).items()}
        if not parts:  # its requests have changed since they were counted
            return self.traffic.period.start
        whole = self.traffic.by_day(lambda cell: cell.verdict != NO_SESSION or not self.verdict)
        first_day = bad_days(parts, {day: totals.requests for day, totals in whole.items()})[0]
        if min(parts) == first_day - DAY:  # it began late on the day before
            first_day -= DAY
        return self.traffic.first_time(self._matches, first_day)

    @property
    def may_be_older(self) -> bool:
        """It is there from the model's first day in the period, and the model was in use before."""
        return local(self.began).date() <= self.traffic.first_day and self.traffic.has_earlier_days

    @cached_property
    def worst_sessions(self) -> list[WorstSession]:
        """Among its latest `MOST_READ` turns."""
        if not self.verdict:
            return []
        money: Counter[tuple[int, str]] = Counter()
        turns: Counter[tuple[int, str]] = Counter()
        columns = "session_pk", "session_id", "lost", "possible_saving"
        latest = self.traffic.newest(self._matches, self.traffic.period.last, MOST_READ, *columns)
        for _, _, pk, name, lost, possible in latest:
            money[pk, name] += lost + possible
            turns[pk, name] += 1
        worst = sorted(turns, key=lambda session: (-money[session], -turns[session], session[1]))
        return [WorstSession(*session, money[session], turns[session]) for session in worst[:WORST_SESSIONS]]

    @property
    def session_order(self) -> str:
        """For the list of its sessions. Parallel and unreported turns lose nothing, so they go by spend."""
        return "lost" if self.traffic.verdicts[self.filters["verdict"]].lost else "spend"

    def _matches(self, cell: DailyCell) -> bool:
        return all(getattr(cell, name) == value for name, value in self.filters.items())
