"""Labels and ids from other programs' logs, which are never a reason to lose a call."""

from hashlib import sha256

from msgspec import json

from ingest.calls.event import MAX_NAME, MAX_TAGS, LoggedEvent

_NAMES = ("session_id", "thread", "user", "model", "provider", "request_id", "upstream_request_id", "service_tier")
_DIGEST_LENGTH = 16


def fit(event: LoggedEvent) -> LoggedEvent:
    """Cuts, in place, whatever the events API would reject."""
    for field in _NAMES:
        if value := getattr(event, field):
            setattr(event, field, fitted(value))
    if event.tags:
        tags = sorted((fitted(name), value) for name, value in event.tags.items() if value not in (None, ""))
        event.tags = {name: _tag_value(value) for name, value in tags[:MAX_TAGS]}
    return event


def fitted(value: object) -> str:
    """A long or unprintable label keeps its start and a hash of the whole, exactly as the client cuts it."""
    text = str(value)
    if len(text) <= MAX_NAME and text.isprintable():
        return text
    digest = sha256(text.encode(errors="backslashreplace")).hexdigest()[:_DIGEST_LENGTH]
    start = "".join(filter(str.isprintable, text[: MAX_NAME - _DIGEST_LENGTH - 1]))
    return f"{start}~{digest}"


def _tag_value(value: object) -> str:
    return fitted(str(value).lower() if isinstance(value, bool) else value)


def stable_id(prefix: str, *facts: object) -> str:
    """For a call that has no id of its own, so that reading it again changes nothing."""
    return f"{prefix}_{sha256(json.encode(facts, order='deterministic')).hexdigest()[:32]}"
