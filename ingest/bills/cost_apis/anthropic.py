"""Anthropic's cost report. Its amounts are strings of cents, with fractions."""

from datetime import date
from decimal import Decimal

from msgspec import Struct

from ingest.bills.cost_apis.base import DEFAULT_WORKSPACE, Bucket, Cost, Page, PagedApi, Report
from ingest.bills.cost_apis.days import DAY


class _Result(Struct):
    amount: Decimal
    currency: str
    model: str | None = None
    description: str | None = None
    workspace_id: str | None = None


class _Bucket(Struct):
    starting_at: str
    ending_at: str
    results: list[_Result]


class Anthropic(PagedApi):
    name = "Anthropic"
    default_url = "https://api.anthropic.com"
    key_variable = "TOKENBOOK_ANTHROPIC_ADMIN_KEY"
    key_kind = "an admin key of your Anthropic organization"
    workspace_column = "workspace_id"

    @property
    def headers(self) -> dict[str, str]:
        return {"x-api-key": self.key, "anthropic-version": "2023-06-01"}

    def report(self, first: date, last: date) -> Report:
        query = {
            "starting_at": f"{first}T00:00:00Z",
            "ending_at": f"{last + DAY}T00:00:00Z",
            "bucket_width": "1d",
            "limit": 31,
            "group_by[]": ["description", "workspace_id"],  # only `description` makes it name the model
        }
        return self.by_day(map(self._bucket, self.buckets("/v1/organizations/cost_report", query, Page[_Bucket])))

    def _bucket(self, bucket: _Bucket) -> Bucket:
        return Bucket(self.time(bucket.starting_at), self.time(bucket.ending_at), list(map(self._cost, bucket.results)))

    def _cost(self, result: _Result) -> Cost:
        usd = self.usd(result.amount, result.currency, per_dollar=100)
        return Cost(result.model or result.description or "", result.workspace_id or DEFAULT_WORKSPACE, usd)
