"""OpenRouter's activity: the last 30 finished days in one answer, with no row for a day that cost nothing."""

from datetime import date
from decimal import Decimal
from functools import cached_property

from msgspec import Struct

from ingest.bills.cost_apis.base import Cost, CostApi, Report
from ingest.bills.cost_apis.days import DAY, days_from, last_finished_day, today
from pricing.times import moment

KEPT_DAYS = 30


class _Row(Struct):
    date: str
    usage: Decimal
    model: str = ""
    byok_usage_inference: Decimal | None = None  # paid with the user's own key, and part of a request's spend


class _Activity(Struct):
    data: list[_Row]


class OpenRouter(CostApi):
    name = "OpenRouter"
    default_url = "https://openrouter.ai"
    key_variable = "TOKENBOOK_OPENROUTER_MANAGEMENT_KEY"
    key_kind = "a management key of your OpenRouter account"
    workspace_column = "workspace_id"

    def report(self, first: date, last: date) -> Report:
        return self._activity

    @cached_property
    def _activity(self) -> Report:
        latest = last_finished_day()
        query = {"workspace_id": self.workspace} if self.workspace else {}
        rows = self.get("/api/v1/activity", query, _Activity).data
        # The oldest day may have just been dropped, so its silence does not show that it cost nothing.
        oldest = today() - KEPT_DAYS * DAY
        report: Report = {day: [] for day in days_from(oldest + DAY, latest)}
        for row in rows:
            usd = self.usd(row.usage) + self.usd(row.byok_usage_inference or Decimal())
            report.setdefault(moment(self.time(row.date)).date(), []).append(Cost(row.model, self.workspace, usd))
        return report
