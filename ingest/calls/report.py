"""An event with its text removed, which is safe to store."""

from typing import Any

from msgspec import Struct

from ingest.calls.keys import Key, Role
from ingest.calls.relay_row import RelayRow

UNIQUE_ID_LENGTH = 20  # shorter response ids, such as chatcmpl-42, get reused


class Report(Struct, omit_defaults=True, gc=False):
    """One source's account of one call. An empty field is one that it did not give."""

    call_id: str = ""  # what identifies the call within a project
    timestamp: int = 0
    undated: bool = False  # the timestamp is only when the report arrived
    request_id: str = ""  # the sender's own
    response_id: str = ""
    upstream_request_id: str = ""
    provider: str = ""
    provider_named: bool = False  # the user said who billed it, which outranks what any tool says
    model: str = ""
    region: str = ""
    service_tier: str = ""  # as the body reports it
    asked_tier: str = ""
    usage: dict[str, Any] = {}
    format: str = ""
    tools: dict[str, int] = {}
    refused: bool = False
    status: str = "ok"
    streamed: bool = False
    billed_cost: int | None = None
    latency_ms: int | None = None
    session_id: str = ""
    thread: str = ""
    compacted: bool = False
    fingerprint: dict[str, str] = {}
    upstream: str = ""
    miss_reason: str = ""
    user: str = ""
    tags: dict[str, str] = {}
    signals: tuple[str, ...] = ()
    keys: tuple[Key, ...] = ()
    overstates_output: bool = False  # its source is known to, so any other report's count is better
    source: str = ""  # the tool that saw the call; empty for the events API
    relay: RelayRow | None = None  # if it is a row of a relay's log
    # Only in a merged report: what the usage of any of the call's reports says.
    lifetimes: dict[str, int] = {}  # the cache writes by lifetime
    unread: tuple[str, ...] = ()  # the fields that no rule reads

    def holds(self, role: Role) -> bool:
        return bool(self.keys) and any(key.role is role for key in self.keys)

    @property
    def ids(self) -> set[str]:
        return {self.request_id, self.response_id, self.upstream_request_id} - {""}

    @property
    def only_labels(self) -> bool:
        """True for what a span that is no call, or a duplicate that gave way, passes on to a call."""
        return self.holds(Role.LABELS)

    @property
    def named_by_response(self) -> bool:
        """Whether its call's id comes from its response id."""
        if not self.response_id or self.holds(Role.REUSED_ID):
            return False
        return len(self.response_id) >= UNIQUE_ID_LENGTH or not self.request_id
