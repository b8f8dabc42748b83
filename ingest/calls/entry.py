"""A request as the ledger handles it: the columns of `Request`, without the ORM's cost for each row."""

from collections.abc import Sequence

from msgspec import Struct, json

from ingest.calls.abbreviations import abbreviate_items, expand
from ingest.calls.keys import Key, Role
from pricing.book import stored_card
from pricing.card import Card

StoredLine = tuple[str, int, int, int]  # item, quantity, amount, and its card's id or 0 for the request's own
_decode_keys = json.Decoder(list[Key]).decode
_decode_lines = json.Decoder(list[StoredLine]).decode


class Entry(Struct, gc=False):
    id: int
    project_id: int
    call_id: str
    request_id: str
    upstream_request_id: str
    timestamp: int
    provider: str
    model: str
    status: str
    streamed: bool
    latency_ms: int | None
    user: str
    tags: str
    session_id: str
    thread: str = ""
    compacted: bool = False
    fingerprint: str = ""
    upstream: str = ""
    miss_reason: str = ""
    reports: str = ""
    keys: str = ""
    signals: str = ""

    format: str = ""
    uncached_input: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    cache_write_1h: int | None = None
    cache_write_12h: int = 0
    output: int | None = None
    reasoning: int | None = None
    steps: str = ""
    extra_usage: str = ""

    card: int = 0
    lines: str = ""
    cost: int | None = None
    list_saving: int = 0
    billed_cost: int | None = None
    bill: int = 0
    flags: int = 0
    cause: str = ""
    credit: str = ""

    spend: int = 0
    saved: int = 0
    session_pk: int = 0
    verdict: str = ""
    exempt_input: int = 0
    lost: int = 0
    possible_saving: int = 0
    hour_saving: int = 0
    lifetime: int = 0
    shrinks: int = 0
    fixed_start: int = 0

    @property
    def input(self) -> int:
        return (self.uncached_input or 0) + (self.cache_read or 0) + (self.cache_write or 0)

    @property
    def position(self) -> tuple[int, str, str]:
        """Its place in a thread."""
        return self.timestamp, self.request_id, self.call_id

    @property
    def tag_values(self) -> dict[str, str]:
        return json.decode(self.tags) if self.tags else {}

    @property
    def key_values(self) -> list[Key]:
        return _decode_keys(self.keys) if self.keys else []

    @property
    def ids(self) -> set[str]:
        """Every id that the call was reported under."""
        others = (key.name for key in self.key_values if key.role is Role.ID)
        return {self.call_id, self.request_id, self.upstream_request_id, *others} - {""}

    def cost_lines(self) -> list[tuple[str, int, int, Card]]:
        """Item, quantity, amount, and the card that holds its rate."""
        lines = unpack_lines(self.lines)
        return [(item, quantity, amount, stored_card(card or self.card)) for item, quantity, amount, card in lines]


COLUMNS = Entry.__struct_fields__


def pack_lines(lines: Sequence[Sequence[str | int]]) -> str:
    """For `Entry.lines`."""
    return abbreviate_items(json.encode(lines).decode())


def unpack_lines(stored: str) -> list[StoredLine]:
    return _decode_lines(expand(stored)) if stored else []
