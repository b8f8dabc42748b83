"""Diagnoses a model's lone calls: those with no session, or in sessions that hardly ever have a second turn.

The rollups say which problems are possible, and on which day each would be worst. Up to `MOST_READ` calls are all
read. Where there are more, the figures of a sample from the worst day are scaled up to the days that look as bad.
"""

from collections.abc import Callable
from datetime import date
from functools import cache
from itertools import starmap
from operator import attrgetter

from dashboard.queries.cache_traffic import MOST_READ, NO_SESSION, DailyCell, Traffic, bad_days, worst_day
from dashboard.queries.diagnosis import NOTABLE_LOSS, Diagnosis
from dashboard.queries.totals import combined
from ingest.cache.caching import NO_CARD, is_relay
from ingest.cache.lone_calls import Call, LoneCalls
from ingest.models.measures import Totals
from pricing.book import stored_card
from pricing.card import Card

SAMPLE = 250
MIN_CALLS = 4  # that show a problem
NOTABLE_TOKENS = 0.25  # of the input
_POSSIBLE_TOKENS = 0.005  # with less of the input in a problem's bucket, it cannot be notable

Bucket = Callable[[Totals], int]


def _uncached(totals: Totals) -> int:
    return totals.reported_input - totals.cache_read - totals.cache_write


def _unreported(totals: Totals) -> int:
    return totals.input - totals.reported_input


def _buckets(traffic: Traffic) -> dict[str, Bucket]:
    """The problems that the model can have, each with the tokens that it would be among."""
    written: Bucket = attrgetter("cache_write")
    found = {"unread_writes": written, "parallel": written}
    if traffic.caching.exists:
        found |= {"never_cached": _uncached, "stripped": _unreported}
        if traffic.caching.automatic and not traffic.totals.cache_write:
            found["parallel"] = _uncached
    whole = _lone_totals(traffic)
    return {name: bucket for name, bucket in found.items() if bucket(whole) > whole.input * _POSSIBLE_TOKENS}


def _lone_totals(traffic: Traffic) -> Totals:
    if traffic.sessions_are_lone:
        return combined([traffic.without_session, traffic.verdicts["cold_start"]])
    return traffic.without_session


def may_be_wasteful(traffic: Traffic) -> bool:
    return _lone_totals(traffic).requests >= MIN_CALLS and bool(_buckets(traffic))


def why_unreported(traffic: Traffic) -> str:
    if traffic.caching.api == "bedrock":
        return "unreported_by_bedrock"
    return "stripped_by_relay" if is_relay(traffic.provider) else "stripped"


def diagnose(traffic: Traffic) -> list[Diagnosis]:
    sample = _Sampler(traffic)
    found = (sample.diagnosis(problem, bucket) for problem, bucket in _buckets(traffic).items())
    return [diagnosis for diagnosis in found if diagnosis]


class _Sampler:
    def __init__(self, traffic: Traffic) -> None:
        self.traffic = traffic
        self.with_cold_starts = traffic.sessions_are_lone
        self.whole = _lone_totals(traffic)
        self.is_sample = traffic.without_session.requests + traffic.count("cold_start") > MOST_READ
        self.days = traffic.by_day(self._is_lone)
        self._judged = cache(self._judge)

    def diagnosis(self, problem: str, bucket: Bucket) -> Diagnosis | None:
        tokens_by_day = {day: bucket(totals) for day, totals in self.days.items()}
        if not any(tokens_by_day.values()):
            return None
        judged = self._judged(worst_day(tokens_by_day) if self.is_sample else self.traffic.period.last)
        wasted = [waste for waste in judged.wasted[problem] if self._counts(waste.call)]
        calls = [waste.call for waste in wasted if waste.tokens]
        if len(calls) < MIN_CALLS:
            return None

        scale, began = 1.0, min(call.timestamp for call in calls)
        if self.is_sample:
            days = bad_days(tokens_by_day, {day: totals.input for day, totals in self.days.items()})
            read = _totals_of([call for call in judged.calls if self._counts(call)])
            scale = max(sum(tokens_by_day[day] for day in days) / max(bucket(read), 1), 1)
            began = min(began, self.traffic.first_time(self._is_lone, days[0]))
        money = round(sum(waste.money for waste in wasted) * scale)
        tokens = sum(waste.tokens for waste in wasted) * scale
        is_priced = any(call.card for call in calls)
        if is_priced and money <= 0:
            return None
        if money <= self.whole.cost * NOTABLE_LOSS and tokens < self.whole.input * NOTABLE_TOKENS:
            return None

        requests = min(round(len(calls) * scale), self.whole.requests)
        return Diagnosis(
            self.traffic,
            self._code(problem),
            filters={},
            requests=requests,
            share=requests / self.whole.requests,
            money=money if is_priced else None,
            up_to=problem != "unread_writes" or self.is_sample,
            began_at=began,
            sampled=self.is_sample,
        )

    def _code(self, problem: str) -> str:
        if problem == "stripped":
            return why_unreported(self.traffic)
        if problem == "never_cached" and not self.traffic.caching.automatic:
            return "never_marked"
        return problem

    def _is_lone(self, cell: DailyCell) -> bool:
        return cell.verdict == NO_SESSION or (self.with_cold_starts and cell.verdict == "cold_start")

    def _counts(self, call: Call) -> bool:
        return self.with_cold_starts or not call.session_pk

    def _judge(self, last_day: date) -> LoneCalls:
        """Cold starts are read too, since the first turn of a session may read what a lone call wrote."""
        count, columns = SAMPLE if self.is_sample else MOST_READ, Call.__struct_fields__[2:]
        rows = self.traffic.newest(lambda cell: cell.verdict in (NO_SESSION, "cold_start"), last_day, count, *columns)
        return LoneCalls(list(starmap(Call, reversed(rows))), self.traffic.caching, _card)


def _card(card_id: int) -> Card:
    return stored_card(card_id) if card_id else NO_CARD


def _totals_of(calls: list[Call]) -> Totals:
    """Only the input, which is all that a bucket reads."""
    return Totals(
        uncached_input=sum(call.uncached_input or 0 for call in calls),
        cache_read=sum(call.cache_read or 0 for call in calls),
        cache_write=sum(call.cache_write or 0 for call in calls),
        reported_input=sum(call.input for call in calls if call.cache_read is not None),
    )
