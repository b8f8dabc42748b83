"""The attributes that say whom a call was for. Only these are read: any other may hold a prompt."""

from typing import Any

from ingest.calls.event import MAX_TAGS, LoggedEvent
from ingest.sources.labels import Given, fit
from ingest.sources.otlp import metadata
from ingest.sources.otlp.wire import WORD_LISTS, Labels, Record

_TRACELOOP, _VERCEL = "traceloop.association.properties.", "ai.telemetry.metadata."
_SESSION_NAMES = ("session_id", "conversation_id", "chat_id", "thread_id", "sessionId")  # in metadata
_USER_NAMES = ("user_id", "userId")
SESSION = (
    "session.id",
    "gen_ai.conversation.id",
    *(_TRACELOOP + name for name in _SESSION_NAMES),
    _VERCEL + "sessionId",
    "langfuse.session.id",
)
_USER = ("user.email", "user.id", "enduser.id", _TRACELOOP + "user_id", _VERCEL + "userId", "langfuse.user.id")
_SESSION_OR_USER = frozenset((*SESSION, *_USER))
_TAG = "tokenbook.tags."
_TAG_SOURCES = (_TAG, metadata.DOCUMENT, *metadata.PREFIXES, *WORD_LISTS)
_AI_SDK_7 = "gen_ai"  # its scope; it gives the function's id as the agent's name


def labels_of(record: Record) -> Labels:
    """Its own, which the calls below it inherit."""
    labels = Labels()
    if not _SESSION_OR_USER.isdisjoint(record.attributes):  # most spans have neither
        labels = Labels(record.text(*SESSION), record.text(*_USER))
    if names := [name for name in record.attributes if name.startswith(_TAG_SOURCES)]:
        _add_tags(labels, {name: record.attributes[name] for name in names})
    function = record.attributes.get("gen_ai.agent.name" if record.scope == _AI_SDK_7 else "ai.telemetry.functionId")
    if function:
        labels.tags.setdefault("function", function)
    return labels


def inherit(own: Labels, above: Labels) -> Labels:
    if not (own.session_id or own.user or own.tags):
        return above
    return Labels(own.session_id or above.session_id, own.user or above.user, _within_limit(above.tags | own.tags))


def labelled(event: LoggedEvent, record: Record) -> LoggedEvent:
    """Gives a call its labels, and the provider that its sender names, and cuts what is too long."""
    own, above = record.labels or labels_of(record), record.inherited or Labels()
    event.session_id = own.session_id or above.session_id
    event.user = own.user or above.user
    event.tags = above.tags | _service_tags(record) | own.tags
    if provider := record.text("tokenbook.provider"):
        Given(provider=provider).apply(event)
    return fit(event)


def _add_tags(labels: Labels, attributes: dict[str, Any]) -> None:
    found: dict[str, Any] = {}
    explicit = {}
    for name, value in attributes.items():
        if not name.startswith(_TAG):
            found |= metadata.read(name, value)
        elif value != "":
            explicit[name.removeprefix(_TAG)] = value
    sessions = [str(found.pop(name)) for name in _SESSION_NAMES if name in found]
    users = [str(found.pop(name)) for name in _USER_NAMES if name in found]
    if sessions and not labels.session_id:
        labels.session_id = sessions[0]
    if users and not labels.user:
        labels.user = users[0]
    labels.tags = _within_limit(found | explicit)


def _service_tags(record: Record) -> dict[str, str]:
    """They describe the program that made the call, so a call does not take those of a span above it."""
    tags = {}
    if (service := record.text("service.name")) and not service.startswith("unknown_service"):
        tags["service"] = service
    if release := record.text("service.version"):
        tags["release"] = release
    if environment := record.text("deployment.environment.name", "deployment.environment"):
        tags["environment"] = environment
    return tags


def _within_limit(tags: dict[str, Any]) -> dict[str, Any]:
    return tags if len(tags) <= MAX_TAGS else {name: tags[name] for name in sorted(tags)[:MAX_TAGS]}
