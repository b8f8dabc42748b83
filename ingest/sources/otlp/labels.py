"""The attributes that say whom a call was for."""

from typing import Any

from ingest.sources.otlp.wire import Record

_TRACELOOP, _VERCEL = "traceloop.association.properties.", "ai.telemetry.metadata."
SESSION = (
    "session.id",
    "gen_ai.conversation.id",
    *(_TRACELOOP + name for name in ("session_id", "conversation_id", "chat_id", "thread_id")),
    _VERCEL + "sessionId",
    "langfuse.session.id",
)
USER = ("user.email", "user.id", "enduser.id", _TRACELOOP + "user_id", _VERCEL + "userId", "langfuse.user.id")
_TAG = "tokenbook.tags."


def tags(record: Record) -> dict[str, Any]:
    """Only these: any other attribute may hold a prompt."""
    found = {name.removeprefix(_TAG): value for name, value in record.attributes.items() if name.startswith(_TAG)}
    if (service := record.text("service.name")) and not service.startswith("unknown_service"):
        found.setdefault("service", service)
    if environment := record.text("deployment.environment.name", "deployment.environment"):
        found.setdefault("environment", environment)
    return found
