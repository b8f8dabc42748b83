"""Keeps pulled days as daily bills. A month is one bill, which later pulls extend and revise."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from django.db.models import Max, QuerySet

from ingest.bills.cost_apis.days import unbroken_runs
from ingest.bills.coverage import replacements
from ingest.bills.messages import Code, message
from ingest.ledger.locks import writing
from ingest.models import Author, Bill, BillDay, Change, Project
from ingest.runtime.pulling import PullError
from ingest.times import now
from pricing.times import DAY_US, microseconds, utc_midnight

Days = dict[date, dict[str, int]]  # each day's ticks by model; empty for a day with no cost


class Stored(NamedTuple):
    """What storing some days changed."""

    new: list[date]
    revised: list[date]
    revised_by: int  # ticks
    outranked_by: list[Bill]  # later bills, which count in place of some days that have not changed


class PulledBills(NamedTuple):
    """The bills that were pulled into one project for one account of a provider."""

    project: Project
    provider: str
    api_name: str
    account_name: str  # of the workspace or the organization; empty if the user gave none
    account: str  # as in `BillDay.account`
    key_mark: str  # a hash that tells one key from another, and is too short to give a key away

    def last_day(self) -> date | None:
        last: date | None = self._bills.aggregate(last=Max("days__day"))["last"]
        return last

    def store(self, days: Days, by: Author) -> Stored:
        """Stores days of one month in one transaction, so a crash keeps all of them or none."""
        with writing(self.project.pk):
            earlier = self._of_month(min(days))
            self._check_is_same_organization(earlier, days)
            known = {day: models for each in earlier.values() for day, models in each.items()}
            new = [day for day in days if day not in known]
            revised = [day for day in days if day in known and days[day] != known[day]]
            for run in unbroken_runs(days):  # a bill speaks for all the time from its first day to its last
                if not set(run).isdisjoint(new + revised):
                    self._store_run({day: days[day] for day in run}, by)
            outranked_by = self._outranked_by(days)
        revised_by = sum(sum(days[day].values()) - sum(known[day].values()) for day in revised)
        return Stored(new, revised, revised_by, outranked_by)

    def _check_is_same_organization(self, earlier: dict[Bill, Days], days: Days) -> None:
        """The APIs do not name it. A new key to the same one repeats at least some of the known costs."""
        for bill, its_days in earlier.items():
            has_other_key = any(note.get("key_mark", self.key_mark) != self.key_mark for note in bill.notes)
            charged = [day for day in days if its_days.get(day)]
            if has_other_key and charged and all(days[day] != its_days[day] for day in charged):
                raise PullError(
                    f'"{bill.name}" was pulled with another key, and none of its costs agree with this one\'s. If they'
                    " are two organizations, give each its own --account. To replace that bill, remove it first."
                )

    @property
    def _digest_prefix(self) -> str:
        return f"{Code.PULLED}/{self.provider}/{self.api_name}/{self.account}/"

    @property
    def _bills(self) -> QuerySet[Bill]:
        ready = Bill.objects.filter(project=self.project, provider=self.provider, state=Bill.State.READY)
        return ready.filter(digest__startswith=self._digest_prefix)

    def _of_month(self, day: date) -> dict[Bill, Days]:
        """The oldest bill first."""
        found: dict[Bill, Days] = defaultdict(dict)
        rows = BillDay.objects.filter(bill__in=self._bills, day__year=day.year, day__month=day.month)
        for row in rows.select_related("bill").order_by("bill_id"):
            models = found[row.bill].setdefault(row.day, {})
            if row.amount:
                models[row.model] = row.amount
        return found

    def _store_run(self, run: Days, by: Author) -> None:
        """Joins the days to the earlier bills that they touch.

        Where a file has been imported since, joining would put old days ahead of the file, or new days behind it.
        The days then become a bill of their own, which is the latest.
        """
        bill, days = Bill(), run
        absorbed: list[int] = []
        for earlier, its_days in reversed(self._of_month(min(run)).items()):
            joined = its_days | days
            is_unbroken = len(unbroken_runs(joined)) == 1
            if is_unbroken and self._later_bills(earlier, joined) <= set(absorbed):
                bill, days = bill if bill.pk else earlier, joined
                absorbed.append(earlier.pk)
            elif its_days.keys() <= days.keys():
                absorbed.append(earlier.pk)
        Bill.objects.filter(pk__in=absorbed).exclude(pk=bill.pk).delete()
        self._save(bill, days, by)

    def _later_bills(self, bill: Bill, days: Days) -> set[int]:
        """The ids of the bills that would replace some of these days, if the bill held them."""
        later = replacements(self.project.pk, self.provider, list(self._rows(bill, days)))
        return {coverage.bill_id for coverage in later}

    def _outranked_by(self, days: Days) -> list[Bill]:
        holders = {day: bill for bill, its_days in self._of_month(min(days)).items() for day in its_days}
        later: set[int] = set()
        for bill in set(holders.values()):
            later |= self._later_bills(bill, {day: days[day] for day in days if holders[day] == bill})
        return list(Bill.objects.filter(pk__in=later).order_by("pk"))

    def _save(self, bill: Bill, days: Days, by: Author) -> None:
        first, last = min(days), max(days)
        name = f"{self.api_name} API, {first} – {last}"
        pulled = message(Code.PULLED, api=self.api_name, key_mark=self.key_mark)
        values = {
            "name": f"{name}, {self.account_name}" if self.account_name else name,
            "digest": f"{self._digest_prefix}{first}/{now()}",
            "notes": [pulled, message(Code.TIME_ZONE, zone="UTC")],
            "imported_at": now(),
            "rows": sum(map(len, days.values())),
            "amount": sum(sum(models.values()) for models in days.values()),
        }
        new = {"project": self.project, "provider": self.provider, "daily": True, "state": Bill.State.READY}
        bill, _ = Bill.objects.update_or_create(pk=bill.pk, defaults=values, create_defaults=values | new)
        bill.days.all().delete()
        BillDay.objects.bulk_create(self._rows(bill, days), batch_size=1000)
        about = {"name": bill.name, "provider": bill.provider, "amount": bill.amount}
        Change.log(Change.Kind.IMPORTED_BILL, by, self.project, **about)

    def _rows(self, bill: Bill, days: Days) -> Iterator[BillDay]:
        """A day with no cost gets a row of 0, which tells it from a day that is unknown."""
        for day, models in sorted(days.items()):
            start = microseconds(utc_midnight(day))
            for model, amount in (models or {"": 0}).items():
                when = {"day": day, "start": start, "end": start + DAY_US}
                yield BillDay(bill=bill, account=self.account, model=model, amount=amount, rounding=0, **when)
