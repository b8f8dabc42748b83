"""How the prompt cache is doing for each provider and model, and what to do about it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dashboard.periods import Period, midnight
from dashboard.queries.totals import combined, days_in, grouped, regrouped
from ingest.models.measures import Totals
from pricing import book
from pricing.usage import Terms

NOTABLE_SHARE = 0.1  # of the turns that could have hit
NOTABLE_LOSS = 0.05  # of the cost


class Problem(NamedTuple):
    name: str
    verdict: str
    title: str
    fix: str


STRIPPED = Problem(
    "stripped",
    "not_reported",
    "The cache fields are being stripped",
    "This model has a prompt cache, but the usage does not mention it, so you cannot tell whether you get the "
    "discount. Ask the relay to pass the provider's usage through, or call the provider directly.",
)
STRIPPED_IN_STREAMS = STRIPPED._replace(title="The cache fields are being stripped from streams")
NO_MARKERS = Problem(
    "no_markers",
    "not_cached",
    "Cache markers are not being sent",
    "Long prompts are neither written to the prompt cache nor read from it. Add cache_control (a cachePoint on "
    "Bedrock) after the part that repeats. If you already do, a relay or SDK is dropping it.",
)
PREFIX = Problem(
    "prefix",
    "prefix_changed",
    "The prefix keeps changing",
    "Keep the system prompt and tools identical from turn to turn, in the same order. Move timestamps, ids and "
    "retrieved text to the end of the prompt.",
)
NEVER_READ = PREFIX._replace(verdict="missed", title="The prefix seems to change on every turn")
IDLE = Problem(
    "idle",
    "expired",
    "Idle gaps outlast the prompt cache",
    "Sessions pause for longer than a write lives, and pay for the whole prompt again. Use a longer lifetime where "
    "the model has one, or keep the cache warm during a pause.",
)
POOL = Problem(
    "pool",
    "missed",
    "Turns seem to land on different accounts",
    "Nearly every turn writes and only some read, which is how a relay's account pool with no stickiness looks. "
    "Ask the relay to keep a session on one account.",
)
ERRATIC = Problem(
    "erratic",
    "missed",
    "Some turns miss for no visible reason",
    "Send a fingerprint with each event to see whether the prefix drifts. Where the provider takes a prompt cache "
    "key, give each session its own.",
)
REROUTED = Problem(
    "rerouted",
    "rerouted",
    "Sessions move between backends",
    "Each backend has its own prompt cache. Pin a session to one provider in the router's settings.",
)
WASTED_WRITES = Problem(
    "wasted_writes",
    "partial",
    "Text that is never read again is being written",
    "Only a fixed start is reused. Move the cache marker to the end of that start, so the rest costs the plain rate.",
)


class Diagnosis(NamedTuple):
    problem: Problem
    turns: Totals
    share: float


@dataclass
class ModelCache:
    provider: str
    model: str
    cells: dict[tuple[str, bool], Totals]  # by verdict, which is empty with no session, and whether streamed
    has_cache: bool

    @cached_property
    def totals(self) -> Totals:
        return combined(self.cells.values())

    @cached_property
    def verdicts(self) -> dict[str, Totals]:
        found = regrouped(self.cells, lambda key: key[0])
        return {verdict: totals for verdict, totals in found.items() if verdict not in ("", "no_input")}

    @cached_property
    def by_streaming(self) -> dict[bool, Totals]:
        return regrouped(self.cells, lambda key: key[1])

    @cached_property
    def turns(self) -> int:
        return sum(totals.requests for totals in self.verdicts.values())

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """The costliest first."""
        warm = self.turns - self._count("cold_start")
        problems = [PREFIX, IDLE, REROUTED, self._why_missed()]
        if self.has_cache:
            plain_reports = (
                self.by_streaming.get(False, Totals()).reported_input and ("not_reported", False) not in self.cells
            )
            problems += [STRIPPED_IN_STREAMS if plain_reports else STRIPPED, NO_MARKERS]
        if self.verdicts.get("partial", Totals()).lost and POOL not in problems:
            problems.append(WASTED_WRITES)
        found = [
            Diagnosis(p, turns, turns.requests / warm) for p in problems if (turns := self.verdicts.get(p.verdict))
        ]
        notable = [d for d in found if d.share >= NOTABLE_SHARE or d.turns.lost > self.totals.cost * NOTABLE_LOSS]
        return sorted(notable, key=lambda d: (-d.turns.lost, -d.share))

    def _count(self, verdict: str) -> int:
        return self.verdicts.get(verdict, Totals()).requests

    def _why_missed(self) -> Problem:
        missed, reading = self.verdicts.get("missed", Totals()), self._count("hit") + self._count("partial")
        if reading * 20 < missed.requests:
            return NEVER_READ
        return POOL if missed.cache_write and missed.requests * 4 >= reading else ERRATIC


def by_model(projects: tuple[int, ...], period: Period) -> list[ModelCache]:
    """Those with any turn or cache report, the largest loss first."""
    cells: dict[tuple[str, str], dict[tuple[str, bool], Totals]] = defaultdict(dict)
    rows = grouped(days_in(projects, period), "provider", "model", "verdict", "streamed")
    for (provider, model, verdict, streamed), totals in rows.items():
        cells[provider, model][verdict, streamed] = totals
    prices, when = book.current(), midnight(period.last)
    models = []
    for (provider, model), found in cells.items():
        doubtful = any(verdict in ("not_reported", "not_cached") for verdict, _ in found)
        card = prices.card(Terms(provider, model), when, 0) if doubtful else None
        listed = card is not None and card.rates.get("cache_read", 0) < card.rates.get("uncached_input", 0)
        models.append(ModelCache(provider, model, found, listed or any(totals.cache_read for totals in found.values())))
    shown = (model for model in models if model.turns or model.totals.reported_input)
    return sorted(shown, key=lambda model: (-model.totals.lost, -model.totals.cost, model.provider, model.model))
