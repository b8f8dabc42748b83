"""What an audit can find. Each function takes a relay's charges in order of time."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from django.utils.translation import gettext as _

from dashboard import words
from dashboard.periods import day_and_month, local
from dashboard.queries.relays.charges import INFERRED, LOGGED, Charge
from dashboard.words.relay_findings import MEANINGS, MULTIPLIER_ROSE, UNRECORDED
from pricing import causes
from pricing.money import plain

LONGEST_PAUSE_HOURS = 24  # between two of the user's records, that still counts as covered by them
_ROUTINE_RISES = 3  # a multiplier that goes up the same step this often is a peak-hour rate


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
    """Models and keys may be in groups with multipliers of their own, so each is followed alone."""
    series = defaultdict(list)
    for charge in charges:
        if charge.multiplier_source == LOGGED:
            series[charge.row.key, charge.row.model].append(charge)
    found: dict[tuple[Decimal, Decimal], Finding] = {}
    for same in series.values():
        for rise, claim in _after_rises(same):
            finding = found.setdefault((rise.before, rise.after), Finding(MULTIPLIER_ROSE, rise=rise))
            finding.rise = min(rise, finding.rise or rise)
            finding.claims.append(claim)
    return list(found.values())


def _after_rises(charges: list[Charge]) -> Iterator[tuple[Rise, Claim]]:
    """Each charge at a higher multiplier than held before, with what that added to it."""
    steps = Counter((a.multiplier, b.multiplier) for a, b in pairwise(charges))
    rise = None
    for earlier, charge in pairwise(charges):
        old, new = earlier.multiplier or Decimal(0), charge.multiplier or Decimal(0)
        if old != new and _terms(earlier) != _terms(charge):  # otherwise it was the list price that moved
            base = rise.before if rise else old
            if new <= base:
                rise = None
            elif steps[old, new] < _ROUTINE_RISES:
                rise = Rise(local(charge.timestamp).date(), base, new)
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
            if 0 < after < len(times) and times[after] - times[after - 1] <= LONGEST_PAUSE_HOURS * 3600 * 10**6:
                claims.append(Claim(charge, charge.billed))
    return Finding(UNRECORDED, claims)
