"""Where a request's prompt changed, as the read API gives it."""

from msgspec import Struct
from msgspec.structs import asdict

from dashboard.queries.turns import turns_before
from dashboard.words.prompts import prompt_summary
from ingest.calls.entry import Entry


class PromptChange(Struct):
    """The counts are of tools or messages. The first message that differs is from `earliest` to `latest`."""

    part: str
    kind: str
    count_before: int | None
    count: int | None
    earliest: int | None
    latest: int | None


class Prompt(Struct):
    """Compared with the prompt of the turn before."""

    unchanged: bool
    summary: str
    changes: list[PromptChange]


def prompts_of(entries: list[Entry]) -> dict[int, Prompt]:
    """By the entry's id, for those that can be compared."""
    entries = [entry for entry in entries if entry.fingerprint]
    before, found = turns_before(entries), {}
    for entry in entries:
        if entry.id in before and before[entry.id].prompt.compared:
            comparison = before[entry.id].prompt
            changes = [PromptChange(**asdict(change)) for change in comparison.changes]
            found[entry.id] = Prompt(comparison.unchanged, prompt_summary(comparison, entry.verdict), changes)
    return found
