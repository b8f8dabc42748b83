"""Keys tie together reports of one call that share no id. `ingest.ledger.identity` resolves them."""

from enum import StrEnum
from typing import NamedTuple


class Role(StrEnum):
    """What holding a key says of a report. The values are stored."""

    ID = "id"  # the call was also reported under this id
    JOINED = "joined"  # it came under this call id, and joined another tool's report of the call
    REUSED_ID = "reused_id"  # its response id was given to other calls too

    # A span's child holds the span's key as an original, and the span holds it as a duplicate.
    ORIGINAL = "original"
    DUPLICATE = "duplicate"  # gives way to an original, or to an earlier duplicate
    LOOKALIKE = "lookalike"  # gives way only to an original, since separate calls may share the key
    SIMULTANEOUS = "simultaneous"  # gives way to an earlier holder from the same moment
    SHARED = "shared"  # its log shows other calls with this key, and with its response id, so neither ties any
    RUNNING_TOTAL = "running_total"  # its counts may include those of the key's other holders
    LABELS = "labels"  # it is no call, and only holds labels and ids for the key's originals
    PARENT = "parent"  # with LABELS: those spans are somewhere below this one, and inherit its labels
    RELAY = "relay"  # it is a row of a relay's log


class Key(NamedTuple):
    role: Role
    name: str


RELAY_ROW = Key(Role.RELAY, "")  # every row holds this one, so that rows can be found by their time
