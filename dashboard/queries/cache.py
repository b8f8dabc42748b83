"""How the prompt cache is doing for each provider and model, and what to do about it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest

from dashboard.periods import Period
from dashboard.queries import lone_calls
from dashboard.queries.cache_traffic import Cell, Traffic
from dashboard.queries.diagnosis import Diagnosis
from dashboard.queries.totals import combined, days_in, grouped
from ingest.cache.caching import is_relay
from ingest.cache.prompts import HISTORY
from ingest.cache.verdicts import LOGGED_CAUSES, NEW_TEXT, UP_TO
from ingest.models.measures import Totals
from pricing import book, causes

NORMAL_DROPS = 0.2  # the share of its turns that a best-effort cache may miss before that is a problem
MODELS_SAMPLED = 12  # the dearest models have their lone calls read


@dataclass
class ModelCache(Traffic):
    reads_lone_calls: bool = False

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """The problems that matter, the costliest first."""
        found = [diagnosis for diagnosis in self._found_in_totals if diagnosis.is_notable]
        if self.reads_lone_calls:
            found += lone_calls.diagnose(self)
        return sorted(found, key=lambda diagnosis: (-(diagnosis.money or 0), -diagnosis.share, diagnosis.code))

    @property
    def normal_drops(self) -> Diagnosis | None:
        """The turns that a best-effort cache dropped, however few."""
        return next((diagnosis for diagnosis in self._found_in_totals if diagnosis.code == "dropped"), None)

    @property
    def loss_is_upper_bound(self) -> bool:
        return any(totals.lost for verdict, totals in self.verdicts.items() if verdict in UP_TO)

    @cached_property
    def _found_in_totals(self) -> list[Diagnosis]:
        found = []
        for verdict, code in self._problems():
            if turns := self.verdicts.get(verdict):
                money = _if_priced(turns.lost + turns.possible_saving, turns)
                if money != 0 and (money or verdict not in NEW_TEXT):
                    share = turns.requests / self.warm_turns
                    filters = {"verdict": verdict}
                    found.append(Diagnosis(self, code, filters, turns.requests, share, money, verdict in UP_TO))
        as_uncached = combined(totals for cell, totals in self.cells.items() if cell.cause == causes.AS_UNCACHED)
        if as_uncached.billed > as_uncached.cost:
            requests, excess = as_uncached.requests, as_uncached.billed - as_uncached.cost
            share, filters = requests / self.totals.requests, {"cause": causes.AS_UNCACHED}
            found.append(Diagnosis(self, "billed_as_uncached", filters, requests, share, excess, up_to=False))
        return found

    def _problems(self) -> Iterator[tuple[str, str]]:
        """Each verdict that may be a problem on this model, and the code of that problem."""
        if not self.warm_turns:
            return
        yield from ((cause, cause) for cause in LOGGED_CAUSES)
        yield "prefix_changed", "prefix"
        yield "rerouted", "rerouted"
        yield "parallel", "parallel"
        yield "expired", self._why_idle()
        yield "new_prompt", "unread_writes"
        missed = self._why_missed()
        yield "missed", missed
        if missed != "pool" and self.count("partial") > self.count("stuck"):  # a stuck session begins as partial
            yield "partial", "wasted_writes"
        if not self._stuck_by_chance():
            history_is_cached = self.caching.automatic or self.verdicts["stuck"].cache_write
            yield "stuck", "stuck" if history_is_cached else "stuck_marker"
        if self.caching.exists or self.totals.cache_read:
            yield "not_reported", self._why_stripped()
        if not self.caching.automatic and (self.caching.exists or self.totals.cache_write):
            yield "not_cached", "no_markers"

    def _why_idle(self) -> str:
        saving, lost = self.totals.hour_saving, self.verdicts.get("expired", Totals()).lost
        if saving * 10 > lost:
            return "idle_under_an_hour"
        if saving < 0:
            return "idle_not_worth_an_hour"
        return "idle_in_memory" if self.caching.can_retain else "idle"

    def _why_missed(self) -> str:
        missed, reading = self.count("missed"), self.count("hit", "partial")
        if not missed or (not self.caching.promised and missed <= (missed + reading) * NORMAL_DROPS):
            return "dropped"
        is_never_read = missed > max(reading * 20, 2)
        if is_relay(self.provider) and reading and not is_never_read and missed * 4 >= reading:
            return "pool"
        if self._misses_have_fingerprints():
            return "unchanged_at_relay" if is_relay(self.provider) else "unchanged"
        return "never_read" if is_never_read else "erratic"

    def _misses_have_fingerprints(self) -> bool:
        """Of the whole prompt, so that a change would have had a verdict of its own."""
        latest = self.newest(lambda cell: cell.verdict == "missed", self.period.last, 20, "fingerprint")
        return bool(latest) and all(HISTORY in fingerprint for _, _, fingerprint in latest)

    def _why_stripped(self) -> str:
        unreported = {cell.streamed for cell in self.cells if cell.verdict == "not_reported"}
        if unreported == {True} and self.by_streaming.get(False, Totals()).reported_input:
            return "stripped_from_streams"
        return lone_calls.why_unreported(self)

    def _stuck_by_chance(self) -> bool:
        """Of sessions whose prompts each have a new tail, about one in five happens to begin like a conversation."""
        stuck = self.verdicts.get("stuck", Totals())
        new_tails = self.count("partial") if self.caching.automatic else self.count("partial", "hit")
        return stuck.requests * 4 <= min(self.count("cold_start"), new_tails) and stuck.lost * 10 <= self.totals.cost


def _if_priced(money: int, requests: Totals) -> int | None:
    return None if not money and requests.unpriced_requests else money


def by_model(projects: tuple[int, ...], period: Period) -> list[ModelCache]:
    """Those with any turn, cache report or problem, the most money at stake first."""
    cells: dict[tuple[str, str], dict[Cell, Totals]] = defaultdict(dict)
    rows = grouped(days_in(projects, period), "provider", "model", *Cell._fields)
    for (provider, model, *cell), totals in rows.items():
        cells[provider, model][Cell(*cell)] = totals
    prices = book.current()
    models = [ModelCache(projects, period, *names, found, prices) for names, found in sorted(cells.items())]
    suspects = filter(lone_calls.may_be_wasteful, nlargest(MODELS_SAMPLED * 10, models, key=_cost_and_size))
    for model in nlargest(MODELS_SAMPLED, suspects, key=_cost_and_size):
        model.reads_lone_calls = True
    shown = (model for model in models if model.turns or model.totals.reported_input or model.diagnoses)
    return sorted(shown, key=lambda model: (-_at_stake(model), -model.totals.cost))


def _cost_and_size(model: ModelCache) -> tuple[int, int]:
    return model.totals.cost, model.totals.input


def _at_stake(model: ModelCache) -> int:
    return max(model.totals.lost, sum(diagnosis.money or 0 for diagnosis in model.diagnoses))
