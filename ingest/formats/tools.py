"""Counts the paid tool calls that a body shows outside its usage object."""

from collections.abc import Iterator
from typing import Any

from ingest.formats.values import dicts, first_of

_FEE_OF_ITEM = {
    "web_search_call": "web_search",
    "file_search_call": "file_search",
    "code_interpreter_call": "code_execution",
    "image_generation_call": "image_tool_call",
}


def count_tools(body: dict[str, Any]) -> dict[str, int]:
    """A response whose `output` holds two `web_search_call` items gives `{"web_search": 2}`."""
    tools: dict[str, int] = {}
    for name, count in _tool_calls(body):
        tools[name] = tools.get(name, 0) + count
    if counted := body.get("tool_usage"):  # OpenAI's own counts outrank ours
        match counted:
            case {"web_search": {"num_requests": int(searches)}}:
                tools["web_search"] = int(searches)
        match counted:
            case {"image_gen": {"input_tokens": int(given), "output_tokens": int(made)}} if made:
                tools.update(image_tool_input=int(given), image_tool_output=int(made), image_tool_call=0)
    if "web_search" in tools and _uses_preview_search(body):
        tools["web_search_preview"] = tools.pop("web_search")
    return {name: count for name, count in tools.items() if 0 < count < 10**9}


def _tool_calls(body: dict[str, Any]) -> Iterator[tuple[str, int]]:
    for item in dicts(body.get("output")):
        kind, action = item.get("type"), item.get("action")
        if not isinstance(kind, str) or kind not in _FEE_OF_ITEM or item.get("status") == "failed":
            continue
        if not isinstance(action, dict) or action.get("type") in ("search", None):  # opening a page is free
            yield _FEE_OF_ITEM[kind], 1
    for grounding in _groundings(body):
        yield from _grounding_fees(grounding)


def count_blank_queries(body: dict[str, Any]) -> int:
    """The length of the lists of search queries that hold nothing but empty ones."""
    return sum(len(queries) for queries in map(_queries, _groundings(body)) if not any(queries))


def _groundings(body: dict[str, Any]) -> list[dict[str, Any]]:
    found = []
    for candidate in dicts(body.get("candidates")):
        grounding = candidate.get("groundingMetadata") or candidate.get("grounding_metadata")
        if isinstance(grounding, dict):
            found.append(grounding)
    return found


def _queries(grounding: dict[str, Any]) -> list[str]:
    queries = first_of(grounding, ("webSearchQueries", "web_search_queries"))
    return [query.strip() for query in queries if isinstance(query, str)] if isinstance(queries, list) else []


def _grounding_fees(grounding: dict[str, Any]) -> Iterator[tuple[str, int]]:
    """Gemini bills each distinct query that is not empty. Where only Maps answered, the queries were to Maps."""
    queries = len(set(_queries(grounding)) - {""})
    chunks = dicts(first_of(grounding, ("groundingChunks", "grounding_chunks")))
    sources = {kind for chunk in chunks for kind, found in chunk.items() if found is not None}
    widget = first_of(grounding, ("googleMapsWidgetContextToken", "google_maps_widget_context_token"))
    if "maps" not in sources and not widget:
        yield "web_search", queries
    elif "web" in sources:
        yield "web_search", queries
        yield "maps_search", 1
    else:
        yield "maps_search", max(queries, 1)


def _uses_preview_search(body: dict[str, Any]) -> bool:
    """OpenAI's older search tool has a fee of its own on the models that do not reason."""
    kinds = (str(tool.get("type")) for tool in dicts(body.get("tools")))
    return str(body.get("model")).startswith("gpt-4") and any(kind.startswith("web_search_preview") for kind in kinds)
