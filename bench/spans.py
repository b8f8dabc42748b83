"""OpenInference spans over OTLP: the one input that Tokenbook and MLflow both take."""

import random
import time

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from bench.load import BATCH

MODELS = {
    "claude-sonnet-4-5": "anthropic",
    "claude-haiku-4-5": "anthropic",
    "gpt-4o": "openai",
    "gpt-4o-mini": "openai",
}


def span_batches(count: int, seed: int) -> list[bytes]:
    """One span to a trace, twenty to a session, with no message text."""
    pick, began = random.Random(seed), time.time_ns() - count * 10**9
    exports = [ExportTraceServiceRequest() for _ in range(count // BATCH)]
    scopes = [export.resource_spans.add().scope_spans.add() for export in exports]
    for n in range(len(scopes) * BATCH):
        start = began + n * 10**9
        scopes[n // BATCH].spans.add(
            name="llm",
            trace_id=pick.randbytes(16),
            span_id=pick.randbytes(8),
            start_time_unix_nano=start,
            end_time_unix_nano=start + 10**9 // 2,
            attributes=[_pair(*pair) for pair in _attributes(pick, f"session-{seed}-{n // 20}").items()],
        )
    return [export.SerializeToString() for export in exports]


def _attributes(pick: random.Random, session: str) -> dict[str, str | int]:
    model = pick.choice(list(MODELS))
    counts = {"prompt_details.cache_read": pick.randrange(20_000)}
    counts["prompt_details.cache_write"] = pick.randrange(2000) if "claude" in model else 0
    counts["prompt"] = sum(counts.values()) + pick.randrange(1, 3000)
    counts["completion"] = pick.randrange(1, 1500)
    counts["total"] = counts["prompt"] + counts["completion"]
    names = {"openinference.span.kind": "LLM", "llm.provider": MODELS[model], "llm.model_name": model}
    return {**names, "session.id": session, **{f"llm.token_count.{name}": count for name, count in counts.items()}}


def _pair(key: str, value: str | int) -> KeyValue:
    return KeyValue(
        key=key, value=AnyValue(int_value=value) if isinstance(value, int) else AnyValue(string_value=value)
    )
