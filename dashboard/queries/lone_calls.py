"""Diagnoses a model's lone calls: those with no session, or in sessions that hardly ever have a second turn.

The rollups say which problems are possible, and on which day each would be worst. Up to `MOST_READ` calls are all
read. Where there are more, the figures of a sample from the worst day are scaled up to the days that look as bad.
Calls that the filters leave out are read too, and not counted: one tenant's write may be read by another.
"""

from collections.abc import Callable, Container, Mapping
from datetime import date
from operator import attrgetter

from dashboard.periods import DAY, midnight
from dashboard.queries.cache_samples import Sample
from dashboard.queries.cache_traffic import NO_SESSION, Cell, DailySum, Traffic, bad_days, worst_day
from dashboard.queries.diagnosis import NOTABLE_LOSS, Diagnosis
from dashboard.queries.totals import combined
from ingest.cache.caching import NO_CARD, is_relay
from ingest.cache.lone_calls import Call, LoneCalls
from ingest.models.measures import Totals
from pricing.book import stored_card
from pricing.card import Card

MOST_READ = 1000  # calls of one model
SAMPLE = 250
MIN_CALLS = 4  # that show a problem
NOTABLE_TOKENS = 0.25  # of the input
_POSSIBLE_TOKENS = 0.005  # with less of the input in a problem's bucket, it cannot be notable
_READ = (NO_SESSION, "cold_start")  # the first turn of a session may read what a lone call wrote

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


class Sampler:
    """Says which `samples` to read, and then diagnoses from them. `unfiltered` is all of the model's traffic."""

    def __init__(self, traffic: Traffic, unfiltered: Traffic) -> None:
        self.traffic, self.unfiltered = traffic, unfiltered
        self.with_cold_starts = traffic.sessions_are_lone
        self.whole = _lone_totals(traffic)
        self.is_sample = unfiltered.without_session.requests + unfiltered.count("cold_start") > MOST_READ
        self.days = traffic.by_day(self._is_lone)
        self.buckets = _buckets(traffic)
        self.samples = {problem: self._sample_for(bucket) for problem, bucket in self.buckets.items()}

    def diagnoses(self, calls: Mapping[Sample, list[Call]], selected: Container[int] | None) -> list[Diagnosis]:
        """`selected` has the primary keys of the calls that count, unless all do."""

        def counts(call: Call) -> bool:
            return (self.with_cold_starts or not call.session_pk) and (selected is None or call.id in selected)

        judged = {sample: LoneCalls(calls[sample], self.traffic.caching, _card) for sample in {*self.samples.values()}}
        found = (self._diagnosis(problem, judged[sample], counts) for problem, sample in self.samples.items())
        return [diagnosis for diagnosis in found if diagnosis]

    def _sample_for(self, bucket: Bucket) -> Sample:
        if not self.is_sample:
            return Sample.of(self.unfiltered, _READ, MOST_READ, self.traffic.period.end)
        day = worst_day(self._tokens_by_day(bucket))
        times = [part.last_seen + 1 for part in self._sums_of(day) if part.last_seen]
        return Sample.of(self.unfiltered, _READ, SAMPLE, max(times, default=midnight(day + DAY)))

    def _diagnosis(self, problem: str, judged: LoneCalls, counts: Callable[[Call], bool]) -> Diagnosis | None:
        wasted = [waste for waste in judged.wasted[problem] if counts(waste.call)]
        calls = [waste.call for waste in wasted if waste.tokens]
        if len(calls) < MIN_CALLS:
            return None

        scale, sampled_from = 1.0, []
        if self.is_sample:
            bucket = self.buckets[problem]
            tokens_by_day = self._tokens_by_day(bucket)
            days = bad_days(tokens_by_day, {day: totals.input for day, totals in self.days.items()})
            read = _totals_of(list(filter(counts, judged.calls)))
            scale = max(sum(tokens_by_day[day] for day in days) / max(bucket(read), 1), 1)
            sampled_from = self._sums_of(days[0])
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
            first_call=min(call.timestamp for call in calls),
            sampled_from=sampled_from,
        )

    def _code(self, problem: str) -> str:
        if problem == "stripped":
            return why_unreported(self.traffic)
        if problem == "never_cached" and not self.traffic.caching.automatic:
            return "never_marked"
        return problem

    def _is_lone(self, cell: Cell) -> bool:
        return cell.verdict == NO_SESSION or (self.with_cold_starts and cell.verdict == "cold_start")

    def _tokens_by_day(self, bucket: Bucket) -> dict[date, int]:
        return {day: bucket(totals) for day, totals in self.days.items()}

    def _sums_of(self, day: date) -> list[DailySum]:
        return [part for part in self.traffic.matching(self._is_lone) if part.day == day]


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
