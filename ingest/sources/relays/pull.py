"""Fetches a user's own log from a relay, a page at a time."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import urlencode, urlsplit

from msgspec import DecodeError, json

from ingest.calls.relay_row import MAX_QUOTA_PER_DOLLAR
from ingest.runtime.pulling import PullError, Remote
from ingest.sources.relays.log import refusal_in, rows_in
from pricing.times import moment

TOKEN_VARIABLE = "TOKENBOOK_RELAY_TOKEN"
KEY_LOG_ROWS = 1000  # all that new-api gives to an API key
_UNPACED_PAGES = 50


def site_of(url: str) -> str:
    """People paste the address that their SDK uses, or that of the log's page."""
    parts = urlsplit(url.strip() if "//" in url else f"https://{url.strip()}")
    path = f"{parts.path}/"
    for page in ("/v1/", "/api/", "/console/", "/log/", "/usage/"):
        path = path.partition(page)[0] + "/"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path.rstrip('/')}"


@dataclass
class Relay:
    site: str
    token: str
    user_id: int | None
    say: Callable[[str], None]

    @property
    def has_api_key(self) -> bool:
        return self.token.startswith("sk-")

    @property
    def is_sub2api(self) -> bool:
        """Only its token is a JWT."""
        return self.token.startswith("eyJ") and self.token.count(".") == 2

    def quota_per_dollar(self) -> int:
        """0 if the site does not say."""
        if self.is_sub2api:
            return 0
        try:
            stated = self._get("/api/status", {}, {})["data"]["quota_per_unit"]
            return int(stated) if 1 <= stated <= MAX_QUOTA_PER_DOLLAR else 0
        except (PullError, KeyError, TypeError):
            return 0

    def pages(self, since: int, until: int) -> Iterator[dict[str, Any]]:
        """Newest first. `until` must be in the past, or new rows would shift the pages."""
        if self.has_api_key:
            yield self._page("/api/log/token", {})
        elif self.is_sub2api:
            days = {"start_date": moment(since).date(), "end_date": moment(until).date(), "timezone": "UTC"}
            # It cuts only by whole days, so the oldest come first, and new rows cannot shift them.
            query = days | {"page_size": 1000, "sort_by": "created_at", "sort_order": "asc"}
            yield from self._paged("/api/v1/usage", query, "page", first=1, pause=1)
        else:
            query = {"start_timestamp": since // 10**6, "end_timestamp": until // 10**6, "type": 0, "page_size": 100}
            yield from self._paged("/api/log/self", query, "p", first=0, pause=0.5)

    def _paged(
        self, path: str, query: dict[str, Any], parameter: str, first: int, pause: float
    ) -> Iterator[dict[str, Any]]:
        """Reads until a page is empty, since a site may cut the page size, and caps its total."""
        previous = None
        for number in count(first):
            if number > _UNPACED_PAGES:
                time.sleep(pause)  # which keeps within the default rate limit
            page = self._page(path, query | {parameter: number})
            rows = rows_in(page)
            if not rows:
                return
            if rows != previous:
                yield page
            elif number > 1:  # one-api counts from 0, which new-api takes for 1
                raise PullError("The relay sent the same page twice, so the rest of its log cannot be read.")
            previous = rows

    def _page(self, path: str, query: dict[str, Any]) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self.token}"}
        if self.user_id is not None:
            headers["New-Api-User"] = str(self.user_id)
        page = self._get(path, query, headers)
        if rows_in(page) is None:
            raise PullError(f"{self.site}{path} did not answer with a log.")
        return page

    def _get(self, path: str, query: dict[str, Any], headers: dict[str, str]) -> dict[str, Any]:
        remote = Remote("The relay", self.token, self.say)
        reply = remote.get(f"{self.site}{path}?{urlencode(query)}".removesuffix("?"), headers, is_optional=not headers)
        try:
            body = json.decode(reply.body, type=dict[str, Any])
        except (DecodeError, RecursionError, UnicodeError):
            body = {}
        refusal = refusal_in(body)
        if reply.status == 200 and body and refusal is None:
            return body
        if refusal or reply.status in (401, 403):
            reason = remote.quoted(refusal or f"status {reply.status}")
            raise PullError(f"The relay refused: {reason}. {self._advice}")
        if 300 <= reply.status < 400:
            raise PullError("The relay redirects elsewhere, and the token is not sent on. Give its final address.")
        raise PullError(f"{self.site}{path} answered with status {reply.status}, and no log. {self._advice}")

    @property
    def _advice(self) -> str:
        if self.has_api_key:
            return "Only new-api gives its log to an API key. Use the access token from the site's personal settings."
        if self.is_sub2api:
            return "sub2api's sign-in token lasts 24 hours."
        needs_id = "" if self.user_id is not None else " new-api also needs --user-id."
        return f"Check the address, and that {TOKEN_VARIABLE} holds your access token.{needs_id}"
