"""What each biller charged in a month against what was computed, and why the two differ."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from dashboard import words
from dashboard.periods import Period
from dashboard.queries import requests
from dashboard.queries.aggregate import totals_by
from dashboard.queries.multipliers import LEAST_CHARGES, Inference, Sample, infer
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined, days_in, difference, grouped
from ingest.bills.importing import is_worked_on
from ingest.models import Bill, MonthlyRollup
from ingest.models.measures import Totals
from ingest.models.rollups import MOST_MARKUP
from ingest.runtime.sql import snapshot
from pricing import causes
from pricing.book import stored_card

MARKUP, UNEXPLAINED = "markup", "unexplained"
# A markup is steady when this many requests have it, and they are this share of those with no other cause.
STEADY_REQUESTS, STEADY_SHARE = 3, 0.1
_SAMPLE_SIZE = 200
_ANSWERED = {"cause": (None,), "status": ("ok", "incomplete")}  # a failed call is on few bills


class Finding(NamedTuple):
    """The requests whose charge has one likely cause, such as 40 whose cache reads were billed as plain input."""

    cause: str
    totals: Totals
    percent: int | None = None  # of a steady markup
    steady: tuple[int, ...] = ()  # for UNEXPLAINED: the markups that have findings of their own

    @property
    def difference(self) -> int:
        return self.totals.billed - self.totals.cost

    @property
    def label(self) -> str:
        if self.cause == UNEXPLAINED:
            return _("Unexplained")
        if self.percent is None:
            return str(words.CAUSES[self.cause])
        if self.percent > 0:
            return _("A steady markup of {percent}%").format(percent=self.percent)
        return _("A steady discount of {percent}%").format(percent=-self.percent)

    @property
    def query(self) -> dict[str, str | int]:
        """The Logs filters that, with the provider and the month, list these requests."""
        if self.percent is not None:
            return {"markup": self.percent}
        if self.steady:
            return {"cause": causes.OTHER, "but_markup": ",".join(map(str, self.steady))}
        return {"cause": causes.OTHER if self.cause == UNEXPLAINED else self.cause}


class Account(NamedTuple):
    """One provider's month."""

    provider: str
    findings: list[Finding]  # the largest difference first, and the requests that agree last
    unpriced: Totals  # billed, with no price to compare
    unbilled: Totals  # answered, with no charge known

    @property
    def has_charges(self) -> bool:
        return bool(self.findings or self.unpriced.requests)

    @property
    def compared(self) -> Totals:
        return combined(finding.totals for finding in self.findings)

    @property
    def difference(self) -> int:
        return sum(finding.difference for finding in self.findings)

    @property
    def discrepancies(self) -> int:
        return sum(finding.totals.requests for finding in self.findings if finding.cause not in causes.NO_COMPLAINT)


def accounts(projects: tuple[int, ...], month: Period) -> list[Account]:
    """Every provider with an answered or a billed request, the largest difference first."""
    days = days_in(projects, month)
    by_cause: dict[str, dict[str, Totals]] = defaultdict(dict)
    with snapshot():
        for (provider, cause), totals in grouped(days.exclude(cause="", status="error"), "provider", "cause").items():
            by_cause[provider][cause] = totals
        with_markups = [provider for provider, found in by_cause.items() if causes.OTHER in found]
        by_markup = _by_markup(projects, month, with_markups) if with_markups else {}
    found = [_account(provider, totals, by_markup.get(provider, {})) for provider, totals in by_cause.items()]
    return sorted(found, key=lambda account: (-abs(account.difference), -account.unbilled.cost, account.provider))


def _by_markup(projects: tuple[int, ...], month: Period, providers: list[str]) -> dict[str, dict[int, Totals]]:
    """Each provider's requests with no known cause, by the percent over cost that they were billed at."""
    found: dict[str, dict[int, Totals]] = defaultdict(dict)
    unexplained = Selection.of(projects, month).where("cause", causes.OTHER)
    for (provider, percent), totals in totals_by(unexplained, "provider", "markup").items():
        if percent is not None:
            found[provider or ""][percent] = totals
    names = [f"markup:{provider}" for provider in providers]
    pruned = MonthlyRollup.objects.filter(project_id__in=projects, dimension__in=names, month=month.first)
    for (dimension, percent), totals in grouped(pruned, "dimension", "value").items():
        markups = found[dimension.removeprefix("markup:")]
        markups[int(percent)] = combined([markups.get(int(percent), Totals()), totals])
    return found


def _account(provider: str, by_cause: dict[str, Totals], by_markup: dict[int, Totals]) -> Account:
    """Splits the requests that have no known cause into steady markups and the unexplained rest."""
    unbilled = by_cause.pop("", Totals())
    unpriced = by_cause.pop(causes.UNPRICED, Totals())
    other = by_cause.pop(causes.OTHER, Totals())
    least = max(STEADY_REQUESTS, STEADY_SHARE * other.requests)
    steady = {
        percent: totals
        for percent, totals in by_markup.items()
        if totals.requests >= least and -100 < percent < MOST_MARKUP
    }
    findings = [Finding(cause, totals) for cause, totals in by_cause.items()]
    findings += [Finding(MARKUP, totals, percent) for percent, totals in steady.items()]
    rest = difference(other, combined(steady.values()))
    if rest.requests:
        findings.append(Finding(UNEXPLAINED, rest, steady=tuple(sorted(steady))))
    findings.sort(key=lambda finding: (finding.cause == causes.AGREES, -abs(finding.difference), finding.label))
    return Account(provider, findings, unpriced, unbilled)


def hidden_by_discount(projects: tuple[int, ...], month: Period, account: Account) -> Inference | None:
    """A multiplier that no one has stated, under which unexplained charges are cache reads charged as input."""
    if not any(finding.cause == UNEXPLAINED for finding in account.findings):
        return None
    unexplained = Selection.of(projects, month).where("provider", account.provider or None).where("cause", causes.OTHER)
    entries = [entry for entry in requests.page(unexplained, _SAMPLE_SIZE).entries if entry.card]
    found = infer([Sample.of(entry) for entry in entries if stored_card(entry.card).factor == 1])
    return found if found and found.as_uncached >= LEAST_CHARGES else None


def unbilled(projects: tuple[int, ...], month: Period, provider: str) -> Selection:
    return Selection(projects, month.start, month.end, {"provider": (provider or None,), **_ANSWERED})


def bills(projects: tuple[int, ...]) -> QuerySet[Bill]:
    stored = Bill.objects.filter(project_id__in=projects).exclude(state=Bill.State.READING)
    return stored.select_related("project").order_by("-id")


def bills_in_progress(projects: tuple[int, ...]) -> list[Bill]:
    """Those that are being matched or removed right now, and so are changing the figures."""
    return [bill for bill in bills(projects).exclude(state=Bill.State.READY).defer("problems") if is_worked_on(bill)]
