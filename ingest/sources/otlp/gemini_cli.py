"""Gemini CLI's telemetry. It logs each call twice: with every count, and as a GenAI event with the response's id."""

from ingest.calls.event import LoggedEvent
from ingest.calls.keys import Key, Role
from ingest.sources.agents.gemini import size_key
from ingest.sources.labels import stable_id
from ingest.sources.otlp.labels import SESSION, labelled
from ingest.sources.otlp.wire import Record
from ingest.times import parse_time

EVENTS = ("gemini_cli.api_response", "gemini_cli.api_error")


def wrote(log: Record) -> bool:
    return (log.text("event.name") or log.name) in EVENTS or log.text("service.name") == "gemini-cli"


def read(log: Record) -> LoggedEvent | None:
    """Both records of a call get one request id, so that they merge, and the one with every count stands."""
    text = log.text
    usage = {
        name: count
        for name, count in log.attributes.items()
        if name.endswith("_token_count") or name.startswith("gen_ai.usage.")
    }
    failed = (text("event.name") or log.name).endswith("api_error")
    if not (usage or failed):
        return None  # the record of a request that is about to be sent
    model, session = text("model", "gen_ai.request.model"), text(*SESSION)
    end = parse_time(text("event.timestamp")) or parse_time(log.end)
    input_tokens = text("input_token_count", "gen_ai.usage.input_tokens")
    latency = log.attributes.get("duration_ms")
    latency_ms = latency if isinstance(latency, int | float) and 0 <= latency < 1e9 else None
    event = LoggedEvent(
        usage=usage,
        request_id=stable_id("gemini", session, end, model, input_tokens),
        upstream_request_id=text("gen_ai.response.id"),
        provider="vertex" if "vertex" in text("auth_type", "gen_ai.provider.name") else "google",
        model=model,
        timestamp=end and end - round(1000 * (latency_ms or 0)),
        latency_ms=latency_ms,
        status="error" if failed else None,
        thread=_thread(log),
        source="gemini_cli",
    )
    if not failed:
        output_tokens = text("output_token_count", "gen_ai.usage.output_tokens")
        event.keys = (Key(Role.ORIGINAL, size_key(session, input_tokens, output_tokens)),)
    return labelled(event, log)


def _thread(log: Record) -> str:
    """A subagent's prompt id is `CHAT#TURN`. Side calls, such as to choose a model, have prompts of their own."""
    role = log.text("role")
    if role == "subagent":
        return log.text("prompt_id").partition("#")[0] or role
    return "" if role == "main" else role
