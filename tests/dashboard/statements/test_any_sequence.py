"""Whatever happens, and in whatever order, the statements add up to what was owed, and closed ones stay put."""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from zoneinfo import ZoneInfo

import pytest
from django.core.management import CommandError

from ingest.ledger.pruning import prune
from ingest.models import Project
from tests.events import MODEL, RATES

MONTHS = ["2026-03", "2026-04", "2026-05"]
EVERY_MONTH = ["2026-02", *MONTHS, "2026-06"]
DAYS = {"2026-03": 31, "2026-04": 30, "2026-05": 31}
PROVIDERS = {"shop": ["anthropic", "openai"], "lab": ["anthropic", "openai"], "cash": ["groq"]}  # groq sends no invoice
CENT = Decimal("0.01")


@dataclass
class Call:
    id: str
    project: str
    provider: str
    team: str | None
    time: datetime
    tokens: int
    rate: Decimal
    billed: Decimal | None = None
    pruned_in: str | None = None  # the month that it then stays in

    @property
    def spend(self):
        return self.tokens * self.rate if self.billed is None else self.billed


class Oracle:
    """Knows what is owed from the facts alone. It has no postings, adjustments or shares."""

    def __init__(self):
        self.calls, self.invoices, self.daily_bills = [], {}, {}
        self.rate, self.zone = Decimal(RATES["input_cost_per_token"]), ZoneInfo("UTC")
        self.bounds = {}  # of each closed month

    def month_of(self, call):
        if call.pruned_in:
            return call.pruned_in
        for month, (start, end) in self.bounds.items():
            if start <= call.time < end:
                return month
        month = f"{call.time.astimezone(self.zone):%Y-%m}"
        if month not in self.bounds:
            return month
        return EVERY_MONTH[EVERY_MONTH.index(month) + (-1 if call.time < self.bounds[month][0] else 1)]

    def close(self, month):
        before, after = (EVERY_MONTH[EVERY_MONTH.index(month) + step] for step in (-1, 1))
        start, end = (datetime.fromisoformat(f"{name}-01").replace(tzinfo=self.zone) for name in (month, after))
        self.bounds[month] = self.bounds.get(before, (None, start))[1], self.bounds.get(after, (end, None))[0]

    def has_invoice(self, month, provider, project):
        scopes = [projects for *key, projects in self.invoices if key == [month, provider]]
        return any(project in projects or not projects for projects in scopes)

    def owed(self):
        """Every invoice, and each project's month of other spend to the nearest cent."""
        bills = {key: amount for key, amount in self.daily_bills.items() if not self.has_invoice(*key)}
        uninvoiced = Counter()
        for call in self.calls:
            key = self.month_of(call), call.provider, call.project
            if not self.has_invoice(*key) and key not in bills:
                uninvoiced[key[0], call.project] += call.spend
        rounded = [amount.quantize(CENT, ROUND_HALF_UP) for amount in uninvoiced.values()]
        return sum([*self.invoices.values(), *bills.values(), *rounded])


class Story:
    """Does each thing to both Tokenbook and the oracle."""

    def __init__(self, books, set_prices, seed):
        self.books, self.set_prices, self.random, self.oracle = books, set_prices, random.Random(seed), Oracle()
        self.as_closed = {}

    def event(self):
        pick = self.random.choice
        project, month = pick(list(PROVIDERS)), pick(MONTHS)
        hours = pick([1, 200, 400, DAYS[month] * 24 - 1])  # a new time zone moves the first and the last
        time = datetime.fromisoformat(f"{month}-01").replace(tzinfo=UTC) + timedelta(hours=hours)
        provider, team, tokens = pick(PROVIDERS[project]), pick(["a", "b", "c", None]), self.random.randint(1, 400_000)
        usd = tokens * Decimal("0.000002")
        call_id = self.books.spend(usd, time.isoformat(), project, team, provider=provider, user=pick(["ada", "bob"]))
        self.oracle.calls.append(Call(call_id, project, provider, team, time, tokens, self.oracle.rate))

    def invoice(self):
        month, provider = self.random.choice(MONTHS), self.random.choice(["anthropic", "openai", "mistral"])
        projects = self.random.choice([(), (), ("shop",), ("lab",), ("lab", "shop")])
        amount = self.random.randint(-50, 300) * CENT
        others = [named for *key, named in self.oracle.invoices if key == [month, provider] and named != projects]
        if any(set(named) & set(projects) for named in others):
            with pytest.raises(CommandError, match="only one"):
                self.books.invoice(month, amount, *projects, provider=provider)
        else:
            self.books.invoice(month, amount, *projects, provider=provider)
            self.oracle.invoices[month, provider, projects] = amount

    def remove_invoice(self):
        if self.oracle.invoices:
            month, provider, projects = key = self.random.choice(list(self.oracle.invoices))
            named = ["--project", *projects] if projects else []
            self.books.manage("remove_invoice", month, "--provider", provider, *named)
            del self.oracle.invoices[key]

    def close_or_reopen(self):
        month = self.random.choice(MONTHS)
        if month in self.as_closed:
            self.check_is_unchanged(month)
            self.books.manage("reopen_month", month)
            del self.as_closed[month], self.oracle.bounds[month]
            return
        while_open = self.books.every_grouping(month)
        self.books.manage("close_month", month)
        self.oracle.close(month)
        self.as_closed[month] = self.books.every_grouping(month)
        assert [found["lines"] for found in self.as_closed[month]] == [found["lines"] for found in while_open]

    def reprice(self):
        self.oracle.rate = self.random.randint(1, 9) * Decimal("0.0000007")
        self.set_prices({MODEL: RATES | {"input_cost_per_token": f"{self.oracle.rate:f}"}})
        self.books.manage("reprice")
        for call in self.oracle.calls:
            if not call.pruned_in:
                call.rate = self.oracle.rate

    def bill(self):
        if kept := [call for call in self.oracle.calls if not call.pruned_in]:
            call = self.random.choice(kept)
            call.billed = self.random.randint(1, 9999) * Decimal("0.0001")
            self.books.bill(f"request_id,cost_usd\n{call.id},{call.billed}\n", call.project, call.provider)

    def daily_bill(self):
        month, project = self.random.choice(MONTHS), self.random.choice(["shop", "lab"])
        a_day = 1 + self.books.sent * CENT  # never the same file twice, and too much to pass for a shared bill
        self.books.daily_bill(month, a_day, project=project, provider="openai")
        self.oracle.daily_bills[month, "openai", project] = a_day * DAYS[month]

    def prune(self):
        project = self.random.choice(list(PROVIDERS))
        cutoff = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(self.random.randint(1, 80), minutes=1)
        prune(Project.objects.get(name=project).pk, int(cutoff.timestamp()) * 10**6)
        for call in self.oracle.calls:
            if call.project == project and call.time < cutoff:
                call.pruned_in = self.oracle.month_of(call)

    def move(self):
        self.oracle.zone = ZoneInfo(self.random.choice(["UTC", "Asia/Kolkata", "America/Los_Angeles"]))
        self.books.move_to(self.oracle.zone.key)

    def step(self):
        weights = {self.event: 8, self.invoice: 4, self.close_or_reopen: 5}
        weights |= dict.fromkeys(
            [self.remove_invoice, self.reprice, self.bill, self.daily_bill, self.prune, self.move], 1
        )
        self.random.choices(list(weights), list(weights.values()))[0]()
        assert sum(Decimal(self.books.total(month)) for month in EVERY_MONTH) == self.oracle.owed()

    def check_is_unchanged(self, month):
        assert self.books.every_grouping(month) == self.as_closed[month]

    def check_the_end(self):
        for month in self.as_closed:
            self.check_is_unchanged(month)
        charged = Counter()
        for month in EVERY_MONTH:
            assert len({found["total"] for found in self.books.every_grouping(month)}) == 1
            assert self.books.focus_total(month) == self.books.total(month)
            parts, whole = Counter(), self.books.amounts(month)
            for project in PROVIDERS:
                parts.update({k: Decimal(v) for k, v in self.books.amounts(month, project=project).items()})
            assert all(parts[team] == Decimal(whole.get(team, 0)) for team in ("a", "b", "c", None))
            charged.update({k: Decimal(v) for k, v in self.books.amounts(month, project="cash").items()})
        for team in ("a", "b", "c", None):  # each pays for its own calls, give or take each statement's rounding
            spend = sum(call.spend for call in self.oracle.calls if (call.project, call.team) == ("cash", team))
            assert abs(charged[team] - spend) <= len(EVERY_MONTH) * CENT


@pytest.mark.parametrize("seed", range(3))
def test_statements_add_up_to_what_was_owed(books, set_prices, seed):
    for name in PROVIDERS:
        Project.objects.get_or_create(name=name)
    story = Story(books, set_prices, seed)
    for _ in range(12):
        story.event()
    for _ in range(30):
        story.step()
    story.check_the_end()
