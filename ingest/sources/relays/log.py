"""Turns a relay's replies and exports into events, and keeps a tally of what they held."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ingest.calls.event import EventError, LoggedEvent
from ingest.calls.relay_row import RELAY, RelayRow, Software
from ingest.intake.accept import Intake
from ingest.sources.labels import Given, fit, stable_id
from ingest.sources.relays import new_api, sub2api
from ingest.sources.relays.rows import Call, Special
from pricing.items import BUCKETS
from pricing.money import MAX_REQUEST_USD, TICKS_PER_USD

TAG = "relay_billing"
_LONGEST_CALL_MS = 86_400_000
_REPLY_FIELDS = {"success", "code", "message", "data"}
_NOTES = {
    Special.ERROR: gettext_lazy("Failed attempts, each kept with the retry that has its id, if any: {count}."),
    Special.REFUND: gettext_lazy("Refunds, which are subtracted from spend: {count}."),
    Special.PENALTY: gettext_lazy("Penalties for refused calls: {count}."),
    Special.PER_CALL: gettext_lazy("Priced by the call, and checked against that price alone: {count}."),
    Special.TIERED: gettext_lazy("Priced by the relay's own tiers, and checked against the list's: {count}."),
    Special.SUBSCRIPTION: gettext_lazy("Paid from a subscription, and counted at the credit that they used: {count}."),
    Special.TOP_UP: gettext_lazy("Top-ups, which are not spend and are left out: {count}."),
    Special.NOTICE: gettext_lazy("Sign-ins and other notices, which are left out: {count}."),
}


def is_row(fields: object) -> bool:
    if not isinstance(fields, dict) or "created_at" not in fields:
        return False
    return fields.keys() >= {"quota", "type"} or "actual_cost" in fields


def is_log(fields: dict[str, Any]) -> bool:
    """Whether it is a row, a page of rows, or the error that a relay sent in place of one."""
    rows = rows_in(fields)
    if rows:
        return any(map(is_row, rows[:10]))
    return fields.keys() <= _REPLY_FIELDS and (rows is not None or refusal_in(fields) is not None)


def rows_in(reply: dict[str, Any]) -> list[Any] | None:
    if is_row(reply):
        return [reply]
    page = reply.get("data", reply)
    rows = page.get("items") if isinstance(page, dict) else page
    if rows is None and reply.get("success") is True and (page is None or "items" in page):  # Go's empty list
        return []
    return rows if isinstance(rows, list) else None


def refusal_in(reply: dict[str, Any]) -> str | None:
    """The relay's own words, if the reply is an error. Those often come with the status 200."""
    if reply.get("success") is False or ("message" in reply and reply.get("code", 0) not in (0, 200, True)):
        return "".join(filter(str.isprintable, str(reply.get("message", ""))[:300]))
    return None


@dataclass
class RelayLog:
    """All that one import reads of one relay."""

    intake: Intake
    given: Given
    quota_per_dollar: int = 0
    clock_ahead: int = 0  # seconds
    rows: int = 0
    stated_rows: int = 0  # the most that a page said there are in all
    latest: int = 0
    specials: Counter[Special] = field(default_factory=Counter)

    def read_reply(self, reply: dict[str, Any], seen: Counter[str] | None = None) -> Iterator[str]:
        """Yields what is wrong with it. Pages that cannot overlap share `seen`."""
        rows = rows_in(reply)
        if (refusal := refusal_in(reply)) is not None:
            yield _("the relay sent an error in place of its log: {message}").format(message=refusal)
        elif rows is None:
            yield _("it is neither a page nor a row of a relay's log")
        else:
            page = reply.get("data", reply)
            if isinstance(page, dict) and isinstance(page.get("total"), int):
                self.stated_rows = max(self.stated_rows, page["total"])
            for number, problem in self.read_rows(enumerate(rows, 1), Counter() if seen is None else seen):
                yield problem if is_row(reply) else _("row {number}: {problem}").format(number=number, problem=problem)

    def read_rows(self, rows: Iterable[tuple[int, Any]], seen: Counter[str]) -> Iterator[tuple[int, str]]:
        """Yields each bad row's number and fault. `seen` numbers the rows that have no id and are alike."""
        for number, fields in rows:
            self.rows += 1
            try:
                self._add(fields, seen)
            except EventError as error:
                yield number, str(error)

    def notes(self) -> list[str]:
        """What became of the rows that are not plain calls, and whether any are missing."""
        notes = [text.format(count=f"{self.specials[kind]:,}") for kind, text in _NOTES.items() if self.specials[kind]]
        if self.stated_rows > self.rows:
            partial = _("The relay has {stated} rows, and only {count} were given. pull_relay_log fetches every page.")
            notes.append(partial.format(stated=f"{self.stated_rows:,}", count=f"{self.rows:,}"))
        return notes

    def _add(self, fields: object, seen: Counter[str]) -> None:
        if isinstance(fields, EventError):
            raise fields
        if not isinstance(fields, dict):
            raise EventError(_("it is not a JSON object"))
        call = sub2api.read(fields) if "actual_cost" in fields else new_api.read(fields, self.quota_per_dollar)
        if isinstance(call, Special):
            self.specials[call] += 1
            return
        if abs(call.row.charge) > MAX_REQUEST_USD * TICKS_PER_USD:
            raise EventError(_("its charge is above {limit} dollars").format(limit=f"{MAX_REQUEST_USD:,}"))
        call.row.clock_ahead = self.clock_ahead
        event = event_of(call, seen)
        self.given.apply(event)
        self.intake.add(fit(event))
        self.specials.update(call.specials)
        self.latest = max(self.latest, call.row.logged_at - self.clock_ahead * 10**6)


def event_of(call: Call, seen: Counter[str]) -> LoggedEvent:
    row = call.row
    duration_ms = call.duration_ms if 0 < (call.duration_ms or 0) <= _LONGEST_CALL_MS else None
    counts = [getattr(row.tokens, bucket) for bucket in BUCKETS]
    # sub2api's export rounds what its API gives, and has no id, so neither may tell its rows apart.
    amount = int(row.amount) if row.counts_quota else None
    content = stable_id("relay", row.kind, row.logged_at // 10**6, row.model, counts, amount, duration_ms)
    if row.request_id and row.software is not Software.SUB2API:
        request_id, row.row_id = row.request_id, content[-8:]
    else:
        seen[content] += 1
        request_id = f"{content}_{seen[content]}"
    tagged = [special for special in call.specials if special is not Special.ERROR]
    return LoggedEvent(
        usage=_usage(row),
        format="tokenbook",
        model=row.model,
        request_id=request_id,
        upstream_request_id=row.request_id if row.request_id != request_id else None,
        timestamp=row.logged_at - row.clock_ahead * 10**6 - 1000 * (duration_ms or 0),
        latency_ms=duration_ms,
        status="error" if call.failed else "ok",
        streamed=call.streamed,
        service_tier=call.service_tier or None,
        tags={TAG: tagged[0].value} if tagged else None,
        source=RELAY,
        relay=row,
    )


def _usage(row: RelayRow) -> dict[str, int]:
    tokens = row.tokens
    usage = {bucket: count for bucket in BUCKETS if (count := getattr(tokens, bucket)) is not None}
    if (hour := tokens.parts.get("cache_write_1h")) is not None:
        usage |= {"cache_write_1h": hour, "cache_write_5m": usage["cache_write"] - hour}
    if searches := tokens.parts.get("web_search"):
        usage["web_search_requests"] = searches
    return usage
