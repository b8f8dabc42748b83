"""What the three cost APIs have in common. Each gives a `Report`: what was charged on each UTC day."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from msgspec import DecodeError, Struct, json

from ingest.bills.files.reader import MAX_BILL_USD
from ingest.runtime import outbound
from ingest.runtime.pulling import PullError, Remote, secret_in
from ingest.times import parse_time
from pricing.times import DAY_US, moment

T = TypeVar("T")
DEFAULT_WORKSPACE = "default"  # the APIs give it no id


class Cost(NamedTuple):
    model: str  # or what else was charged for, such as web search
    workspace: str
    usd: Decimal


Report = dict[date, list[Cost]]  # a day with no cost has an empty list, and an unknown day is absent


class _Reason(Struct):
    message: str


class _Refusal(Struct):
    error: _Reason | str


class CostApi(ABC):
    name: ClassVar[str]
    default_url: ClassVar[str]
    key_variable: ClassVar[str]
    key_kind: ClassVar[str]
    workspace_column: ClassVar[str]  # as the provider's exported files name it

    def __init__(self, url: str, workspace: str, say: Callable[[str], None]) -> None:
        self.key = secret_in(self.key_variable, what=self.key_kind)
        self.url = _checked_url(url) if url else self.default_url
        self.workspace = workspace
        self.remote = Remote(self.name, self.key, say)

    @abstractmethod
    def report(self, first: date, last: date) -> Report:
        """For these days of one month, both included. It may hold other days and other workspaces too."""

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    def get(self, path: str, query: dict[str, Any], shape: type[T]) -> T:
        reply = self.remote.get(f"{self.url}{path}?{urlencode(query, doseq=True)}".removesuffix("?"), self.headers)
        if 300 <= reply.status < 400:
            raise PullError(f"{self.name} redirects elsewhere, and the key is not sent on. Give its final --url.")
        if reply.status != 200:
            raise PullError(self._refusal(reply))
        try:
            return json.decode(reply.body, type=shape)
        except (DecodeError, RecursionError, UnicodeError) as error:
            raise self.unreadable(str(error)) from None

    def usd(self, amount: Decimal, currency: str = "USD", per_dollar: int = 1) -> Decimal:
        if currency.upper() != "USD":
            raise self.unreadable(f"an amount is in {currency!r}, not USD")
        if not amount.is_finite() or amount.copy_abs() > MAX_BILL_USD * per_dollar:
            raise self.unreadable(f"{amount} is no amount of money")
        return amount / per_dollar

    def time(self, written: str | int) -> int:
        if (found := parse_time(written)) is None:
            raise self.unreadable(f"{written!r} is no time")
        return found

    def unreadable(self, why: str) -> PullError:
        return PullError(f"{self.name}'s answer is not a cost report that can be read: {self.remote.quoted(why)}.")

    def _refusal(self, reply: outbound.Reply) -> str:
        try:
            reason = json.decode(reply.body, type=_Refusal).error
            said = f": {self.remote.quoted(reason if isinstance(reason, str) else reason.message)}"
        except (DecodeError, RecursionError, UnicodeError):
            said = ""
        advice = f" {self.key_variable} must hold {self.key_kind}." if reply.status in (401, 403) else ""
        return f"{self.name} answered with status {reply.status}{said}.{advice}"


class Page(Struct, Generic[T]):
    data: list[T]
    has_more: bool
    next_page: str | None = None


class Bucket(NamedTuple):
    start: int  # microseconds since 1970
    end: int
    costs: list[Cost]


class PagedApi(CostApi):
    """Anthropic and OpenAI both answer with pages of daily buckets."""

    _MAX_PAGES = 100  # a month has 31 buckets at most

    def buckets(self, path: str, query: dict[str, Any], shape: type[Page[T]]) -> Iterator[T]:
        cursors: list[str] = []
        while True:
            page = self.get(path, query | {"page": cursors[-1:]}, shape)
            yield from page.data
            if not page.has_more:
                return
            if not page.next_page or page.next_page in cursors or len(cursors) == self._MAX_PAGES:
                raise self.unreadable("it has more pages, but leads to no new one")
            cursors.append(page.next_page)

    def by_day(self, buckets: Iterator[Bucket]) -> Report:
        report: Report = {}
        for bucket in buckets:
            day = moment(bucket.start).date()
            if bucket.start % DAY_US or bucket.end - bucket.start != DAY_US:
                raise self.unreadable(f"its bucket of {day} is not one UTC day")
            if report.setdefault(day, bucket.costs) != bucket.costs:
                raise self.unreadable(f"it gives {day} twice, with different costs")
        return report


def _checked_url(url: str) -> str:
    """An address in place of the provider's, such as a gateway's. The key crosses the internet only encrypted."""
    try:
        target, addresses = outbound.check(url)
    except outbound.OutboundError as error:
        raise PullError(str(error)) from None
    if target.userinfo or target.query or target.fragment:
        raise PullError("--url holds only an address: no name, password or query.")
    if target.scheme == "http" and any(map(outbound.is_public, addresses)):
        raise PullError("--url must start with https://, or the key would cross the internet unencrypted.")
    return str(target).rstrip("/").removesuffix("/v1").removesuffix("/api")
