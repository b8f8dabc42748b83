"""Labels in the metadata that apps give their tracers. It may hold anything, so only short, plain values are taken."""

import re
from typing import Any

from ingest.calls.event import MAX_TAGS
from ingest.sources.labels import tags_from_words
from ingest.sources.otlp.outputs import parsed
from ingest.sources.otlp.wire import WORD_LISTS

MAX_LENGTH = 64  # a UUID, an address or a hash fits
MAX_WORDS = 5
# Each holds one value, whose name follows the prefix.
PREFIXES = (
    "ai.telemetry.metadata.",
    "ai.settings.context.",  # the same, from version 7 of the AI SDK on
    "metadata.",
    "traceloop.association.properties.",
    "langfuse.trace.metadata.",
)
DOCUMENT = "metadata"  # OpenInference's: an object in JSON
# LangChain and LangGraph add their own state, which differs on every step.
_is_internal = re.compile(r"_|ls_|lc_|checkpoint_|langgraph_(?!node$)").match
# However short its value, `user_prompt` or `apiKey` is no label.
_names_text_or_secret = re.compile(
    r"(prompt|input|output|query|question|answer|message|(?<!con)text|content|completion|response|instruction"
    r"|password|secret|token|api.?key|authorization|cookie)s?$",
    re.IGNORECASE,
).search


def read(attribute: str, value: Any) -> dict[str, Any]:
    """The labels in one attribute: `metadata.tenant` = `acme` gives `{"tenant": "acme"}`."""
    found = _values_in(attribute, value)
    return {name: value for name, value in found.items() if _is_label(name, value)}


def _values_in(attribute: str, value: Any) -> dict[str, Any]:
    if attribute == DOCUMENT:
        document = parsed(str(value))
        return document if isinstance(document, dict) else {}
    if attribute in WORD_LISTS:
        words = parsed(str(value)) if str(value).startswith("[") else [value]
        return tags_from_words(words[:MAX_TAGS]) if isinstance(words, list) else {}
    for prefix in PREFIXES:
        if attribute.startswith(prefix):
            return {attribute.removeprefix(prefix): value}
    return {}


def _is_label(name: str, value: Any) -> bool:
    if not _is_short(name) or _is_internal(name) or _names_text_or_secret(name):
        return False
    if isinstance(value, str):
        return _is_short(value) and not value.startswith(("{", "["))  # a tracer writes an object or a list as JSON
    return isinstance(value, int | float)


def _is_short(text: str) -> bool:
    return 0 < len(text) <= MAX_LENGTH and text.count(" ") < MAX_WORDS and text.isprintable()
