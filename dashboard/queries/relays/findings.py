"""What an audit can find. Each function takes a relay's charges in order of time."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import groupby, pairwise
from typing import NamedTuple

from django.utils.translation import gettext as _

from dashboard import words
from dashboard.periods import day_and_month, local
from dashboard.queries.relays.charges import INFERRED, LOGGED, Charge
from dashboard.words.relay_findings import MEANINGS, MULTIPLIER_ROSE, UNRECORDED
from ingest.calls.relay_row import Software
from pricing import causes
from pricing.money import plain
from pricing.times import HOUR_US

LONGEST_PAUSE_HOURS = 24  # between two of the user's records, that still counts as covered by them
_ROUTINE_RISES = 3  # a multiplier that goes up the same step this often is a peak-hour rate
_LONGEST_PEAK = 20 * HOUR_US
Step = tuple[Decimal, Decimal]  # from one multiplier to a higher one


class Claim(NamedTuple):
    """A charge, and the ticks of it that one finding disputes."""

    charge: Charge
    excess: int


class Rise(NamedTuple):
    day: date
    before: Decimal
    after: Decimal


@dataclass
class Finding:
    code: str  # one of `pricing.causes`, MULTIPLIER_ROSE or UNRECORDED
    claims: list[Claim] = field(default_factory=list)
    rise: Rise | None = None

    @property
    def billed(self) -> int:
        return sum(claim.charge.billed for claim in self.claims)

    @property
    def excess(self) -> int:
        return sum(claim.excess for claim in self.claims)

    @property
    def is_in_logs(self) -> bool:
        """Whether the Logs filter `cause` lists these requests."""
        return self.code in words.CAUSES and all(claim.charge.multiplier_source != INFERRED for claim in self.claims)

    @property
    def meaning(self) -> str:
        return str(MEANINGS[self.code])

    def largest(self, count: int) -> list[Claim]:
        return sorted(self.claims, key=lambda claim: (-claim.excess, claim.charge.timestamp))[:count]

    @property
    def label(self) -> str:
        if self.rise:
            day, before, after = day_and_month(self.rise.day), plain(self.rise.before), plain(self.rise.after)
            return _("The multiplier rose from {before} to {after} on {day}").format(
                day=day, before=before, after=after
            )
        if self.code == UNRECORDED:
            return _("Charges with no call of yours")
        if self.code == causes.OTHER:
            return _("More than its own terms give")
        return str(words.CAUSES[self.code])


def overcharges(charges: list[Charge]) -> list[Finding]:
    """By cause. A charge below the relay's terms is no finding."""
    found: dict[str, list[Claim]] = defaultdict(list)
    for charge in charges:
        excess = 0 if charge.expected is None else charge.billed - charge.expected
        if excess > 0 and charge.cause not in causes.NO_COMPLAINT:
            found[charge.cause].append(Claim(charge, excess))
    return [Finding(cause, claims) for cause, claims in found.items()]


def rises(charges: list[Charge]) -> list[Finding]:
    """Keys, groups and models may have multipliers of their own, so each is followed alone."""
    by_key: dict[tuple[str, str], dict[str, list[Charge]]] = defaultdict(lambda: defaultdict(list))
    for charge in charges:
        if charge.multiplier_source == LOGGED:
            by_key[charge.row.key, charge.row.group][charge.row.model].append(charge)
    found: dict[tuple[Decimal, Decimal], Finding] = {}
    for by_model in by_key.values():
        peaks = {step for same in by_model.values() for step in _peak_steps(same)}
        for same in by_model.values():
            for rise, claim in _after_rises(same, peaks):
                finding = found.setdefault((rise.before, rise.after), Finding(MULTIPLIER_ROSE, rise=rise))
                finding.rise = min(rise, finding.rise or rise)
                finding.claims.append(claim)
    return list(found.values())


def _multiplier(charge: Charge) -> Decimal:
    return charge.multiplier or Decimal(0)


def _peak_steps(charges: list[Charge]) -> Iterator[Step]:
    """The steps up to a peak-hour rate: those that recur, or that sub2api, which has such rates, undid within a day."""
    runs = [list(run) for _, run in groupby(charges, _multiplier)]
    steps = Counter((_multiplier(a[0]), _multiplier(b[0])) for a, b in pairwise(runs))
    yield from ((low, high) for (low, high), times in steps.items() if low < high and times >= _ROUTINE_RISES)
    if charges[0].row.software is Software.SUB2API:
        held = {_multiplier(run[0]) for run in runs if run[-1].timestamp - run[0].timestamp >= _LONGEST_PEAK}
        yield from ((low, high) for high, low in steps if low < high and high not in held)


def _after_rises(charges: list[Charge], peaks: set[Step]) -> Iterator[tuple[Rise, Claim]]:
    """Each charge at a higher off-peak multiplier than held before, with what that added to it."""
    off_peak = {high: low for low, high in sorted(peaks)}
    rise = None
    for earlier, charge in pairwise(charges):
        old, new = (off_peak.get(_multiplier(one), _multiplier(one)) for one in (earlier, charge))
        if old != new and _terms(earlier) != _terms(charge):  # otherwise it was the list price that moved
            base = rise.before if rise else old
            rise = Rise(local(charge.timestamp).date(), base, new) if new > base else None
        if rise and charge.expected:
            fair = min(charge.expected, charge.billed)
            yield rise, Claim(charge, fair - round(fair * rise.before / rise.after))


def _terms(charge: Charge) -> tuple[Decimal | None, ...]:
    return charge.row.multiplier, charge.row.model_ratio


def unrecorded(charges: list[Charge]) -> Finding:
    """The charges that the user has no record of, between two that they have, under the same key."""
    recorded = defaultdict(list)
    for charge in charges:
        if charge.is_recorded:
            recorded[charge.project_id, charge.row.key].append(charge.timestamp)
    claims = []
    for charge in charges:
        if charge.billed > 0 and not charge.is_recorded:
            times = recorded[charge.project_id, charge.row.key]
            after = bisect_left(times, charge.timestamp)
            if 0 < after < len(times) and times[after] - times[after - 1] <= LONGEST_PAUSE_HOURS * HOUR_US:
                claims.append(Claim(charge, charge.billed))
    return Finding(UNRECORDED, claims)
