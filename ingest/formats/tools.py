"""Counts the paid tool calls that a body shows outside its usage object."""

from collections.abc import Iterator
from typing import Any

from ingest.formats.values import dicts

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
    for candidate in dicts(body.get("candidates")):
        match candidate.get("groundingMetadata") or candidate.get("grounding_metadata"):
            case {"webSearchQueries": list(queries)} | {"web_search_queries": list(queries)}:
                yield "web_search", len(queries)


def _uses_preview_search(body: dict[str, Any]) -> bool:
    """OpenAI's older search tool has a fee of its own on the models that do not reason."""
    kinds = (str(tool.get("type")) for tool in dicts(body.get("tools")))
    return str(body.get("model")).startswith("gpt-4") and any(kind.startswith("web_search_preview") for kind in kinds)
