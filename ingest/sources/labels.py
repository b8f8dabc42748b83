"""Labels and ids from other programs' logs, which are never a reason to lose a call."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from msgspec import Struct, json

from ingest.calls.event import MAX_NAME, MAX_TAGS, Event, LoggedEvent

_NAMES = ("session_id", "thread", "user", "model", "provider", "request_id", "upstream_request_id", "service_tier")
_DIGEST_LENGTH = 16
_REQUEST_ID_HEADERS = ("x-oneapi-request-id", "request-id", "x-request-id")  # a relay's own comes first


class Given(Struct):
    """What the person who sends a log says of all its calls."""

    user: str = ""
    provider: str = ""
    tags: dict[str, str] = {}

    def apply(self, event: Event) -> None:
        """A log knows only the protocol that it spoke, so a provider that is named here stands over its own."""
        event.user = event.user or self.user
        if self.tags:
            event.tags = {**(event.tags or {}), **self.tags}
        if self.provider and isinstance(event, LoggedEvent):
            event.provider, event.provider_named = self.provider, True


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


def tags_from_words(words: Iterable[object]) -> dict[str, str]:
    """`feature:search` becomes a name and a value, and a bare word a tag that is true."""
    tags = {}
    for word in words:
        if isinstance(word, str) and word.strip():
            name, colon, value = word.partition(":")
            tags[name.strip()] = value.strip() if colon else "true"
    return tags


def request_id_in(headers: dict[str, Any], prefix: str = "") -> str:
    """The id under which the biller logged the call. Give it a response's headers, in lower case."""
    for name in _REQUEST_ID_HEADERS:
        if value := headers.get(prefix + name):
            return str(value)
    return ""


def stable_id(prefix: str, *facts: object) -> str:
    """For a call that has no id of its own, so that reading it again changes nothing."""
    return f"{prefix}_{sha256(json.encode(facts, order='deterministic')).hexdigest()[:32]}"
