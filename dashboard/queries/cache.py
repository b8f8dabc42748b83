"""How the prompt cache is doing for each provider and model, and what to do about it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import nlargest

from dashboard.periods import Period
from dashboard.queries import cache_samples, lone_calls
from dashboard.queries.cache_samples import Sample
from dashboard.queries.cache_traffic import DailySum, Names, Traffic, daily_sums
from dashboard.queries.diagnosis import Diagnosis
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined
from ingest.cache.caching import is_relay
from ingest.cache.prompts import HISTORY
from ingest.cache.verdicts import LOGGED_CAUSES, NEW_TEXT, UP_TO
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot
from pricing import book, causes

NORMAL_DROPS = 0.2  # the share of its turns that a best-effort cache may miss before that is a problem
MODELS_SAMPLED = 12  # the dearest models have their lone calls read
MISSES_READ = 20


@dataclass(eq=False)
class ModelCache(Traffic):
    misses_have_fingerprints: bool = False  # of the whole prompt, so a change would have had a verdict of its own
    found_in_lone_calls: list[Diagnosis] = field(default_factory=list)

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """The problems that matter, the costliest first."""
        found = [diagnosis for diagnosis in self._found_in_totals if diagnosis.is_notable]
        found += self.found_in_lone_calls
        return sorted(found, key=lambda diagnosis: (-(diagnosis.money or 0), -diagnosis.share, diagnosis.code))

    @property
    def normal_drops(self) -> Diagnosis | None:
        """The turns that a best-effort cache dropped, however few."""
        return next((diagnosis for diagnosis in self._found_in_totals if diagnosis.code == "dropped"), None)

    @property
    def with_normal_drops(self) -> list[Diagnosis]:
        """The diagnoses, and then the normal drops if they are too few to be among them."""
        drops = self.normal_drops
        return [*self.diagnoses, drops] if drops and not drops.is_notable else self.diagnoses

    @property
    def loss_is_upper_bound(self) -> bool:
        return any(totals.lost for verdict, totals in self.verdicts.items() if verdict in UP_TO)

    @cached_property
    def _found_in_totals(self) -> list[Diagnosis]:
        found, traffic = [], self.every_outcome or self
        for verdict, code in traffic._problems():
            if turns := self.verdicts.get(verdict):
                money = _if_priced(turns.lost + turns.possible_saving, turns)
                if money != 0 and (money or verdict not in NEW_TEXT):
                    share = turns.requests / traffic.warm_turns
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
        if code := self.why_missed_by_counts:
            return code
        if self.misses_have_fingerprints:
            return "unchanged_at_relay" if is_relay(self.provider) else "unchanged"
        return "never_read" if self._is_never_read else "erratic"

    @property
    def why_missed_by_counts(self) -> str | None:
        """`None` if it takes a look at the misses themselves."""
        missed, reading = self.count("missed"), self.count("hit", "partial")
        if not missed or (not self.caching.promised and missed <= (missed + reading) * NORMAL_DROPS):
            return "dropped"
        if is_relay(self.provider) and reading and not self._is_never_read and missed * 4 >= reading:
            return "pool"
        return None

    @property
    def _is_never_read(self) -> bool:
        return self.count("missed") > max(self.count("hit", "partial") * 20, 2)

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


def by_model(selection: Selection, sums: Mapping[Names, list[DailySum]] | None = None) -> list[ModelCache]:
    """Those with any turn, cache report or problem, the most money at stake first.

    The selection has both bounds. `sums` spares a scan, for a caller that has its `daily_sums` already.
    """
    only = {dimension: values for dimension, values in selection.only.items() if dimension not in ("verdict", "id")}
    any_outcome = replace(selection, only=only, at_least={})
    with snapshot():
        models = _models(selection, sums)
        if any_outcome == selection:
            _read_calls(selection, list(models.values()), _suspects(list(models.values())))
        else:
            wider = _models(any_outcome)
            _read_calls(any_outcome, [wider[names] for names in models if names in wider], suspects=[])
            for names, model in models.items():
                model.every_outcome = wider.get(names)
    shown = (model for model in models.values() if model.turns or model.totals.reported_input or model.diagnoses)
    return sorted(shown, key=lambda model: (-_at_stake(model), -model.totals.cost))


def _models(selection: Selection, sums: Mapping[Names, list[DailySum]] | None = None) -> dict[Names, ModelCache]:
    prices = book.current()
    if sums is None:
        sums = daily_sums(selection)
    return {names: ModelCache(selection, *names, sums[names], prices) for names in sorted(sums)}


def _suspects(models: list[ModelCache]) -> list[ModelCache]:
    """The models whose lone calls are worth reading."""
    possible = filter(lone_calls.may_be_wasteful, nlargest(MODELS_SAMPLED * 10, models, key=_cost_and_size))
    return nlargest(MODELS_SAMPLED, possible, key=_cost_and_size)


def _read_calls(selection: Selection, models: list[ModelCache], suspects: list[ModelCache]) -> None:
    """Tells the models what only single calls can show. With no filter but the days, it takes one scan."""
    period = Period(*selection.dates)
    whole_models = {name: values for name, values in selection.only.items() if name in ("provider", "model")}
    unfiltered = Selection(selection.projects, period.start, period.end, whole_models)
    is_filtered = unfiltered != selection
    everything = _models(unfiltered) if suspects and is_filtered else {}
    samplers = {
        model: lone_calls.Sampler(model, everything.get((model.provider, model.model), model)) for model in suspects
    }
    lone = {sample for sampler in samplers.values() for sample in sampler.samples.values()}
    misses = {
        model: Sample.of(model, ("missed",), MISSES_READ, period.end)
        for model in models
        if not model.why_missed_by_counts
    }

    if is_filtered:
        calls = cache_samples.read(unfiltered, lone)
        selected = cache_samples.selected_among(selection, [call for some in calls.values() for call in some])
        calls |= cache_samples.read(selection, misses.values())
    else:
        calls, selected = cache_samples.read(selection, {*lone, *misses.values()}), None
    for model, sample in misses.items():
        latest = calls[sample]
        model.misses_have_fingerprints = bool(latest) and all(HISTORY in call.fingerprint for call in latest)
    for model, sampler in samplers.items():
        model.found_in_lone_calls = sampler.diagnoses(calls, selected)


def _cost_and_size(model: ModelCache) -> tuple[int, int]:
    return model.totals.cost, model.totals.input


def _at_stake(model: ModelCache) -> int:
    return max(model.totals.lost, sum(diagnosis.money or 0 for diagnosis in model.diagnoses))
