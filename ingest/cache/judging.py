"""Judges a turn: did the prompt cache work, and if not, why not and at what cost?

A verdict depends on the turn before, and on what that turn carries from earlier ones: the fields that `carried` reads.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter

from ingest.cache import losses
from ingest.cache.caching import HOUR, NO_CARD, Caching, caching_of
from ingest.cache.prompts import Comparison, compare
from ingest.cache.steps import Prompt, first_step, last_step
from ingest.cache.verdicts import LOGGED_CAUSES, NEW_TEXT
from ingest.calls import signals
from ingest.calls.entry import Entry
from pricing.card import Card

_RECENT_TURNS = 0b1111_1111  # the bits that `Entry.shrinks` keeps
_TAIL_MESSAGES = 3  # a change this near the end, with no message added, is a new question and not an edit

Position = tuple[int, str, str]
Cards = Callable[[int], Card]
carried = attrgetter("verdict", "lifetime", "shrinks", "fixed_start")


def judge_lane(turns: Iterable[Entry], previous: Entry | None, compactions: list[Position], cards: Cards) -> None:
    """Judges consecutive turns in place. `compactions` are their thread's, in order."""
    priced_as = None
    for turn in turns:
        if priced_as != (turn.provider, turn.card):
            priced_as = turn.provider, turn.card
            card = cards(turn.card) if turn.card else NO_CARD
            caching = caching_of(turn.provider, turn.model, card)
        turn.exempt_input = turn.lost = turn.possible_saving = turn.fixed_start = turn.hour_saving = 0
        turn.lifetime = _lifetime(turn, previous, caching)
        if previous is None or (compactions and _compacted_between(previous, turn, compactions)):
            turn.verdict, turn.shrinks = "cold_start", 1
            turn.exempt_input = 0 if turn.cache_read is None else turn.input - turn.cache_read
        else:
            _WarmTurn(turn, previous, caching, card).judge()
        if turn.cache_write:
            turn.hour_saving -= losses.hour_premium(losses.writes(turn)[-1][1], card) or 0
        previous = turn


def _compacted_between(previous: Entry, turn: Entry, compactions: list[Position]) -> bool:
    return bisect_right(compactions, turn.position) > bisect_right(compactions, previous.position)


def _lifetime(turn: Entry, previous: Entry | None, caching: Caching) -> int:
    """Of the lane's latest write. Where markers are needed, a read shows that there was one."""
    if turn.cache_write:
        return caching.lifetime_written(turn)
    if previous and previous.lifetime:
        return previous.lifetime
    return caching.lifetime if turn.cache_read and not caching.automatic else 0


def _nearly_all(part: int, whole: int) -> bool:
    return part > 0 and part * 10 >= whole * 9


class _WarmTurn:
    """A turn that has a turn before it, and the evidence that the two give."""

    def __init__(self, turn: Entry, previous: Entry, caching: Caching, card: Card) -> None:
        self.turn, self.previous, self.caching, self.card = turn, previous, caching, card
        prompt, self.before = first_step(turn), last_step(previous)
        self.size, self.size_before = prompt.input, self.before.input
        self.read, self.read_before = prompt.cache_read or 0, self.before.cache_read or 0
        self.expected = min(self.size, self._left_cached(self.before))
        turn.shrinks = (previous.shrinks << 1 | (self.size < self.size_before)) & _RECENT_TURNS

    def judge(self) -> None:
        turn = self.turn
        if turn.cache_read is None:
            turn.verdict = "not_reported"
            turn.possible_saving = self._loss(self._most_that_repeats)
        elif _nearly_all(self.read, self.expected):
            turn.verdict = "hit"
            if self.read_before and self.read > self.read_before + self.caching.block:
                turn.shrinks = 0  # reads that advance prove a conversation
            elif not turn.cache_write and self._marker_stays_behind():
                turn.verdict, turn.lost = "stuck", self._loss(self.size_before)
        elif not (self.read or turn.cache_write) and self.size < self.caching.minimum:
            turn.verdict = "too_short"
        elif self._has_no_markers():
            self._judge_uncached()
        elif not self.expected:
            turn.verdict = "first_write"
        elif self.gap_us < (self.previous.latency_ms or 0) * 1000:
            turn.verdict = "parallel"
            turn.possible_saving = self._loss(self._reusable)
        elif not turn.signals and self._reuses_only_a_fixed_start():
            turn.verdict, turn.fixed_start = "partial", self.read
            turn.lost = losses.write_premium(turn, self.expected - self.read, self.card)
        else:
            self._judge_miss()

    def _judge_uncached(self) -> None:
        """It goes on losing what a working cache would have read, although the turn before left nothing either."""
        turn = self.turn
        turn.verdict = "not_cached"
        turn.fixed_start = self.previous.fixed_start or self.expected
        repeats = self._repeats(growths=1) or (self.size == self.size_before and not self.comparison.changes)
        turn.lost = self._loss(self._most_that_repeats if repeats else min(turn.fixed_start, self._most_that_repeats))
        turn.possible_saving = self._loss(self._most_that_repeats) - turn.lost

    def _judge_miss(self) -> None:
        turn = self.turn
        turn.verdict = self._cause() or self._pattern()
        if turn.verdict in NEW_TEXT:
            turn.lost = losses.write_premium(turn, self.expected - self.read, self.card)
            return
        turn.lost = self._loss(self._reusable)
        if not self._repeats():
            turn.fixed_start = self.previous.fixed_start
        if turn.verdict == "expired" and self.gap_us <= HOUR * 10**6:
            # With one-hour writes it would have read these tokens, and not written them again at the higher rate.
            rewritten = min(max(self._reusable - self.read, 0), losses.writes(turn)[-1][1])
            premium = losses.hour_premium(rewritten, self.card)
            turn.hour_saving = 0 if premium is None else turn.lost + premium

    def _cause(self) -> str:
        """What the input shows to have caused a miss, if anything."""
        turn, previous = self.turn, self.previous
        if turn.miss_reason.endswith("_changed"):
            return self._logged_cause() or "prefix_changed"
        if self._outlived_the_cache():
            return "expired"
        if logged := self._logged_cause():
            return logged
        if self.comparison.changes and not self._asks_a_new_question():
            return "prefix_changed"
        if turn.provider != previous.provider:
            return "rerouted"
        if turn.upstream and previous.upstream and turn.upstream != previous.upstream:
            return "rerouted"
        # An automatic cache would have kept all that came before the cut, so there a shorter prompt explains no miss.
        was_growing = not previous.shrinks & 0b11
        if self.size < self.size_before and was_growing and not (self.caching.automatic or self.comparison.compared):
            return signals.HISTORY_TRIMMED
        return ""

    def _logged_cause(self) -> str:
        logged = self.turn.signals.split()
        if self.caching.automatic and signals.PAST_LOOKBACK in logged:
            logged.remove(signals.PAST_LOOKBACK)  # only markers look back
        return next((cause for cause in LOGGED_CAUSES if cause in logged), "")

    def _pattern(self) -> str:
        """What the counts show of a miss that has no known cause."""
        if not self.read:
            return "new_prompt" if self._shares_nothing() else "missed"
        if not _nearly_all(self.read, self.read_before):
            return "missed"
        # Some automatic caches advance in large blocks whose size is not published.
        is_a_block_behind = self.caching.automatic and self.expected - self.read < self.caching.minimum
        if is_a_block_behind or not self._repeats():
            return "partial"
        return "stuck" if self._reads_the_same() and self.previous.verdict != "hit" else "missed"

    # What a working cache would have read.

    def _left_cached(self, before: Prompt) -> int:
        held = self.read_before + (before.cache_write or 0)
        if before.cache_write or self.size_before <= self.caching.minimum:
            return held
        if self.caching.automatic:
            return max(held, self.size_before - self.size_before % self.caching.block)
        # Some relays pass on the reads of a model that needs markers, and not its writes.
        return self.size_before if before.cache_write is None and self.previous.lifetime else held

    @property
    def _reusable(self) -> int:
        """What was expected, but in a lane whose prompts each have a new tail, only their fixed start."""
        if self.previous.fixed_start and not self._repeats():
            return min(self.expected, self.previous.fixed_start)
        return self.expected

    @property
    def _most_that_repeats(self) -> int:
        """What it could have read, if the cache had been on and the prompt began with the one before."""
        if self.size_before < self.caching.minimum or self._outlived_the_cache():
            return 0
        return min(self.size, self.size_before)

    def _loss(self, reusable: int) -> int:
        return losses.above_reading(self.turn, reusable - self.read, self.card)

    # Evidence.

    @property
    def gap_us(self) -> int:
        return self.turn.timestamp - self.previous.timestamp

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.previous.fingerprint, self.turn.fingerprint)

    def _outlived_the_cache(self) -> bool:
        lifetime = self.previous.lifetime or self.caching.lifetime
        # After a write of mixed lifetimes, a turn that still reads something lost the short-lived part.
        if self.read and losses.writes(self.previous)[-1][1]:
            lifetime = self.caching.write_lifetime or self.caching.lifetime
        return self.gap_us > lifetime * 10**6

    def _has_no_markers(self) -> bool:
        turn = self.turn
        if self.caching.automatic or turn.cache_read or turn.cache_write:
            return False
        return turn.cache_write is not None or not self.expected  # an unreported write may have happened

    def _repeats(self, growths: int = 2) -> bool:
        """Whether the prompt begins with the one before, as in a conversation.

        Without a fingerprint that tells, it does if it grew on the last `growths` turns and shrank on at most one of
        the last eight, a cold start included. Prompts that each hold new search results go up and down.
        """
        if self.size <= self.size_before:
            return self.size == self.size_before and self.comparison.unchanged
        if self.comparison.unchanged:
            return True
        shrinks = self.turn.shrinks
        return shrinks % 2**growths == 0 and shrinks.bit_count() <= 1 and not self._asks_a_new_question()

    def _asks_a_new_question(self) -> bool:
        """The fingerprints show that the last few messages were replaced, and that none was added."""
        if len(self.comparison.changes) != 1:
            return False
        change = self.comparison.changes[0]
        if change.earliest is None or change.count is None or change.count_before is None:
            return False
        return change.count <= change.count_before < change.earliest + _TAIL_MESSAGES

    def _reads_the_same(self) -> bool:
        return abs(self.read - self.read_before) <= self.caching.block

    def _marker_stays_behind(self) -> bool:
        """The marker is on the system prompt, say, and the history after it is paid for in full on every turn."""
        unread = self.size_before - self.read
        if unread < self.caching.minimum or _nearly_all(self.read, self.size_before):
            return False
        # It did read all that was cached, so it takes one more growth than usual to call that a fault.
        return self._reads_the_same() and self._repeats(growths=3) and not self.comparison.changes

    def _reuses_only_a_fixed_start(self) -> bool:
        """It read the same start as before, and there is evidence that the rest is new. No pause or edit cost it."""
        start = self.previous.fixed_start or self.read_before
        if not (start and _nearly_all(self.read, start)):
            return False
        if self._asks_a_new_question():
            return True
        if any(change.part not in ("history", "first_message") for change in self.comparison.changes):
            return False
        # A conversation also falls back to its start after a pause, so then it takes more to rule one out.
        needed = 3 if self._outlived_the_cache() and not self.previous.fixed_start else 2
        goes_up_and_down = self.turn.shrinks.bit_count() >= needed or self.size == self.size_before
        return goes_up_and_down and _nearly_all(start, self.read) and not self.comparison.unchanged

    def _shares_nothing(self) -> bool:
        """The lane reads nothing, and there is evidence that its prompts do not repeat each other."""
        if self.read_before or self.previous.fixed_start or self.comparison.unchanged:
            return False
        return self._asks_a_new_question() or self.turn.shrinks.bit_count() > 2
