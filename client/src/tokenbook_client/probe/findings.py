"""What a run's usage shows. A cause is named only on evidence, and a call that failed is evidence of none."""

from dataclasses import dataclass
from enum import Enum

from .calls import Call
from .models import HIGHEST_MINIMUM, always_counts_cache, is_claude
from .usage import Usage

MIN_WARM_CALLS = 3  # fewer say too little of a cache


class Verdict(str, Enum):
    WORKS = "works"
    # Faults
    NO_USAGE = "no_usage"
    FIELDS_STRIPPED = "fields_stripped"
    MARKERS_DROPPED = "markers_dropped"
    NOT_CACHED = "not_cached"
    PARTLY_CACHED = "partly_cached"
    NEVER_READ = "never_read"
    DIFFERENT_ACCOUNTS = "different_accounts"
    EXTRA_INPUT = "extra_input"
    # No verdict on the cache
    FAILED = "failed"
    TOO_SHORT = "too_short"
    NOT_REPORTED = "not_reported"
    IMPOSSIBLE_READ = "impossible_read"
    TOO_FEW = "too_few"

    @property
    def is_fault(self) -> bool:
        return self is not Verdict.WORKS and self not in _DOUBTS


_DOUBTS = (Verdict.FAILED, Verdict.TOO_SHORT, Verdict.NOT_REPORTED, Verdict.IMPOSSIBLE_READ, Verdict.TOO_FEW)


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    calls: list[int]  # the numbers of those that show it


def judge(calls: list[Call], model: str, words: int) -> list[Finding]:
    return _Evidence(calls, model, words).findings()


def needs_second_start(calls: list[Call], model: str, words: int) -> bool:
    """One miss may be chance, or the first call to reach a second account. Chance does not repeat."""
    evidence = _Evidence(calls, model, words)
    return any(found.verdict is Verdict.WORKS for found in evidence.findings()) and len(evidence.misses()) == 1


class _Evidence:
    """Each step sets aside the calls that it explains, and the cache is judged by those that are left."""

    def __init__(self, calls: list[Call], model: str, words: int) -> None:
        self._model, self._words = model, words
        self._left = list(calls)
        self._found: list[Finding] = []

    def findings(self) -> list[Finding]:
        self._set_aside(Verdict.FAILED, [call for call in self._left if call.error])
        self._set_aside(Verdict.NO_USAGE, [call for call in self._left if not call.usage])
        self._note(Verdict.EXTRA_INPUT, [call for call in self._left if _usage(call).input > 2 * self._words + 500])
        impossible = [call for call in self._left if call.opens_start and self._is_hit(call)]
        if impossible:
            self._note(Verdict.IMPOSSIBLE_READ, impossible)
            return self._found
        self._set_aside_stripped()
        self._set_aside_uncached()
        self._set_aside_false_misses()
        if self._left:
            self._judge_cache()
        return self._found

    def misses(self) -> list[Call]:
        return [call for call in self._left if not call.cold and not self._is_hit(call)]

    def _is_hit(self, call: Call) -> bool:
        """Most of our start was read. A relay that adds a prompt of its own may report reads of that alone."""
        usage = _usage(call)
        return usage.input - (usage.read or 0) < min(self._words, usage.input) / 2

    def _set_aside_stripped(self) -> None:
        stripped = [call for call in self._left if self._is_stripped(_usage(call))]
        self._note(Verdict.FIELDS_STRIPPED, stripped)
        # Where only the count of writes is lost, a read of 0 still shows a miss.
        kinds_with_reads = {call.streamed for call in self._left if _usage(call).read}
        shows_miss = [call for call in stripped if _usage(call).read == 0 and call.streamed in kinds_with_reads]
        self._left = [call for call in self._left if call not in stripped or call in shows_miss]

    def _is_stripped(self, usage: Usage) -> bool:
        if not usage.has_cache_fields and always_counts_cache(self._model):
            return True
        # With its cache counts set to 0, an input that leaves cached tokens out is only the question.
        return usage.input < self._words / 10 and not usage.uses_cache

    def _set_aside_uncached(self) -> None:
        """The calls that neither read nor wrote, where that is no ordinary miss."""
        uncached = [call for call in self._left if not _usage(call).uses_cache]
        if not uncached:
            return
        if len(uncached) == len(self._left):
            self._set_aside(self._why_nothing_is_cached(), uncached)
        elif is_claude(self._model) and any(_usage(call).written for call in self._left):
            self._set_aside(Verdict.MARKERS_DROPPED, uncached)  # a marked call that misses writes
        elif self._misses_are_of_one_kind():
            kind = [call for call in uncached if call.streamed == self.misses()[0].streamed]
            has_fields = any(_usage(call).has_cache_fields for call in kind)
            self._set_aside(Verdict.NOT_CACHED if has_fields else Verdict.FIELDS_STRIPPED, kind)

    def _set_aside_false_misses(self) -> None:
        """Beside hits, a miss suggests another account. These have another cause."""
        reads_of_hits = [_usage(call).read or 0 for call in self._left if self._is_hit(call)]
        if not reads_of_hits:
            return
        # They read as much as a hit did, so their input counts those tokens again.
        read_as_much = [call for call in self.misses() if (_usage(call).read or 0) >= min(reads_of_hits)]
        self._set_aside(Verdict.PARTLY_CACHED, read_as_much)
        if self._misses_are_of_one_kind() and all(map(self._wrote_start, self.misses())):
            self._set_aside(Verdict.NEVER_READ, self.misses())

    def _wrote_start(self, call: Call) -> bool:
        return (_usage(call).written or 0) > self._words / 2

    def _why_nothing_is_cached(self) -> Verdict:
        if max(_usage(call).input for call in self._left) < HIGHEST_MINIMUM:
            return Verdict.TOO_SHORT
        if not any(_usage(call).has_cache_fields for call in self._left):
            return Verdict.NOT_REPORTED
        if len(self.misses()) < MIN_WARM_CALLS:
            return Verdict.TOO_FEW
        return Verdict.MARKERS_DROPPED if is_claude(self._model) else Verdict.NOT_CACHED

    def _misses_are_of_one_kind(self) -> bool:
        """Every streamed call missed and every whole one hit, or the reverse."""
        warm = [call for call in self._left if not call.cold]
        outcomes = {(call.streamed, self._is_hit(call)) for call in warm}
        is_split = outcomes in ({(True, True), (False, False)}, {(True, False), (False, True)})
        return is_split and len(self.misses()) >= MIN_WARM_CALLS

    def _judge_cache(self) -> None:
        misses = self.misses()
        hits = [call for call in self._left if self._is_hit(call)]
        accounts = {call.account for call in self._left if call.account}
        if misses and len(accounts) > 1:
            self._note(Verdict.DIFFERENT_ACCOUNTS, misses)
        elif len(hits) + len(misses) < MIN_WARM_CALLS:
            self._note(Verdict.TOO_FEW, self._left)
        elif len(misses) <= 1:
            self._note(Verdict.WORKS, hits)
        elif hits:
            self._note(Verdict.DIFFERENT_ACCOUNTS, misses)
        elif all(map(self._wrote_start, misses)):
            self._note(Verdict.NEVER_READ, misses)
        else:
            self._note(Verdict.PARTLY_CACHED, misses)

    def _note(self, verdict: Verdict, calls: list[Call]) -> None:
        if calls:
            self._found.append(Finding(verdict, [call.number for call in calls]))

    def _set_aside(self, verdict: Verdict, calls: list[Call]) -> None:
        self._note(verdict, calls)
        self._left = [call for call in self._left if call not in calls]


def _usage(call: Call) -> Usage:
    assert call.usage, "calls with no usage are set aside first"
    return call.usage
