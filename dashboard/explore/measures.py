"""The measures that Explore offers: what each is called, how it is written, and when it is unknown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from django.utils.translation import gettext_lazy as _

from dashboard import formatting, words
from dashboard.queries.aggregate import Figures
from dashboard.queries.figures import FIGURES
from dashboard.words import Text


class Unit(Enum):
    MONEY = auto()
    COUNT = auto()
    RATE = auto()
    MILLISECONDS = auto()


class Unknown(NamedTuple):
    """A reason why a group's figure, which came out as 0 or as nothing, is not known."""

    word: Text
    reads: tuple[str, ...]  # these figures
    holds: Callable[[Figures], bool]


def _all_unpriced(figures: Figures) -> bool:
    return figures["unpriced_requests"] == figures["requests"]


def _is_unpriced(figures: Figures) -> bool:
    """A failed call among unpriced ones costs nothing, but does not make their sum known."""
    return bool(figures["unpriced_requests"]) and not figures["cost"]


_UNPRICED = Unknown(_("unpriced"), ("unpriced_requests", "cost"), _is_unpriced)
_NO_USAGE = Unknown(_("no usage"), ("unpriced_requests", "tokens"), lambda f: _all_unpriced(f) and not f["tokens"])
_NO_CACHE_FIELDS = Unknown(
    _("not reported"), ("input", "reported_input"), lambda f: f["input"] > 0 and not f["reported_input"]
)
_NOT_JUDGED = Unknown(_("needs sessions"), ("judged_requests",), lambda f: not f["judged_requests"])
_NO_SESSIONS = Unknown(_("no sessions"), ("sessions",), lambda f: not f["sessions"])
_PRUNED = Unknown(_("pruned"), ("kept_requests",), lambda f: not f["kept_requests"])


@dataclass(frozen=True)
class DisplayMeasure:
    name: str  # of its figure, in `queries.figures`
    label: Text
    unit: Unit
    unknowns: tuple[Unknown, ...] = ()
    undefined: Text = formatting.NOTHING  # why it has no value, when no other reason holds
    note: Text = ""
    logs_sort: str = ""  # puts first the requests that weigh most in it

    @property
    def adds_up(self) -> bool:
        return FIGURES[self.name].is_count

    @property
    def ranked_by(self) -> str:
        """The most extreme rates and averages are those of groups with a request or two, so the busiest come first."""
        return self.name if self.adds_up else "requests"

    @property
    def is_money(self) -> bool:
        return self.unit is Unit.MONEY

    @property
    def survives_pruning(self) -> bool:
        return FIGURES[self.name].in_rollups

    def why_unknown(self, figures: Figures) -> Text:
        """Empty if it is known."""
        amount = figures[self.name]
        if amount or not figures["requests"]:
            return formatting.NOTHING if amount is None else ""
        if amount is not None and not self.adds_up:  # an average or a rate that really is 0
            return ""
        for unknown in self.unknowns:
            if unknown.holds(figures):
                return unknown.word
        return self.undefined if amount is None else ""

    def value(self, figures: Figures) -> float | None:
        return None if self.why_unknown(figures) else figures[self.name]

    def text(self, figures: Figures) -> str:
        return str(self.why_unknown(figures)) or self.written(figures[self.name])

    def written(self, amount: float) -> str:
        match self.unit:
            case Unit.MONEY:
                return formatting.usd(int(amount))
            case Unit.RATE:
                return formatting.percent(amount)
            case Unit.MILLISECONDS:
                return f"{amount:,} ms"
            case Unit.COUNT:
                return f"{amount:,}"


def figures_for(measures: Iterable[DisplayMeasure]) -> list[str]:
    """What to ask `aggregate` for, in order to show these."""
    names = []
    for measure in measures:
        names += [measure.name, *(name for unknown in measure.unknowns for name in unknown.reads)]
    return list(dict.fromkeys(names))


def _tokens(name: str, label: Text, sort: str, *unknowns: Unknown) -> DisplayMeasure:
    return DisplayMeasure(name, label, Unit.COUNT, (_NO_USAGE, *unknowns), logs_sort=sort)


def _latency(name: str, label: Text) -> DisplayMeasure:
    note = _("Of the requests that report their latency.")
    return DisplayMeasure(name, label, Unit.MILLISECONDS, (_PRUNED,), _("not reported"), note, logs_sort="latency")


SECTIONS: dict[Text, list[DisplayMeasure]] = {
    _("Spend"): [
        DisplayMeasure("spend", _("Spend"), Unit.MONEY, (_UNPRICED,), logs_sort="spend"),
        DisplayMeasure(
            "spend_per_request",
            _("Cost per request"),
            Unit.MONEY,
            (_PRUNED,),
            undefined=_("unpriced"),
            note=_("Spend over the requests that have a price or a charge."),
            logs_sort="spend",
        ),
        DisplayMeasure(
            "spend_per_session",
            _("Cost per session"),
            Unit.MONEY,
            (_PRUNED, _NO_SESSIONS),
            undefined=_("unpriced"),
            note=_("Spend in sessions over their number. A session counts in each row and point that it reaches."),
            logs_sort="spend",
        ),
    ],
    _("Traffic"): [
        DisplayMeasure("requests", _("Requests"), Unit.COUNT),
        DisplayMeasure("error_rate", _("Error rate"), Unit.RATE, (_PRUNED,)),
        _latency("latency_p50", _("Median latency")),
        _latency("latency_p95", _("p95 latency")),
        _latency("latency_p99", _("p99 latency")),
    ],
    _("Tokens"): [
        _tokens("tokens", _("Tokens"), "input"),
        _tokens("input", _("Input tokens"), "input"),
        _tokens("uncached_input", words.BUCKETS["uncached_input"], "input"),
        _tokens("cache_read", words.BUCKETS["cache_read"], "input", _NO_CACHE_FIELDS),
        _tokens("cache_write", words.BUCKETS["cache_write"], "input", _NO_CACHE_FIELDS),
        _tokens("output", words.BUCKETS["output"], "output"),
    ],
    _("Prompt cache"): [
        DisplayMeasure(
            "hit_rate",
            _("Hit rate"),
            Unit.RATE,
            (_NO_USAGE, _NO_CACHE_FIELDS),
            undefined=_("no warm turns"),
            note=_("The share of input that was read from the prompt cache, with cold starts exempt."),
            logs_sort="lost",
        ),
        DisplayMeasure(
            "lost",
            _("Lost to misses"),
            Unit.MONEY,
            (_UNPRICED, _NO_CACHE_FIELDS, _NOT_JUDGED),
            note=_("At most this much. Only requests in sessions are judged."),
            logs_sort="lost",
        ),
        DisplayMeasure("saved", _("Saved by the cache"), Unit.MONEY, (_UNPRICED, _NO_CACHE_FIELDS)),
    ],
}
MEASURES = {measure.name: measure for section in SECTIONS.values() for measure in section}
BUCKETS = [MEASURES[name] for name in words.BUCKETS]
