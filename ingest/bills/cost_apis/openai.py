"""OpenAI's costs. Its amounts are numbers of dollars."""

from datetime import date
from decimal import Decimal

from msgspec import Struct

from ingest.bills.cost_apis.base import DEFAULT_WORKSPACE, Bucket, Cost, Page, PagedApi, Report
from ingest.bills.cost_apis.days import DAY
from pricing.times import utc_midnight


class _Amount(Struct):
    value: Decimal
    currency: str


class _Result(Struct):
    amount: _Amount  # what was charged; `list_amount` is before discounts
    model: str | None = None
    line_item: str | None = None
    project_id: str | None = None


class _Bucket(Struct):
    start_time: int
    end_time: int
    results: list[_Result]


class OpenAI(PagedApi):
    name = "OpenAI"
    default_url = "https://api.openai.com"
    key_variable = "TOKENBOOK_OPENAI_ADMIN_KEY"
    key_kind = "an admin key of your OpenAI organization"
    workspace_column = "project_id"

    def report(self, first: date, last: date) -> Report:
        query = {
            "start_time": int(utc_midnight(first).timestamp()),
            "end_time": int(utc_midnight(last + DAY).timestamp()),
            "bucket_width": "1d",
            "limit": 31,
            "group_by[]": ["line_item", "project_id"],  # only `line_item` makes it name the model
        }
        return self.by_day(map(self._bucket, self.buckets("/v1/organization/costs", query, Page[_Bucket])))

    def _bucket(self, bucket: _Bucket) -> Bucket:
        return Bucket(self.time(bucket.start_time), self.time(bucket.end_time), list(map(self._cost, bucket.results)))

    def _cost(self, result: _Result) -> Cost:
        usd = self.usd(result.amount.value, result.amount.currency)
        return Cost(result.model or result.line_item or "", result.project_id or DEFAULT_WORKSPACE, usd)
