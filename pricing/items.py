"""Everything that can appear on a receipt, and what each price list calls it."""

from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise

MILLION = 1_000_000
THOUSAND = 1_000
SECONDS_PER_HOUR = 3_600


class Item(NamedTuple):
    label: "_StrOrPromise"
    bucket: str = ""  # the token bucket that holds it; a fee has none
    parent: str = ""  # whose rate stands in when it has none
    catalog: str = ""  # genai-prices' name for its rate
    litellm: str = ""
    per: int = MILLION  # the quantity that prices are quoted for
    same_as_parent: bool = False  # with no rate of its own, it is known to cost the same as its parent


def _part(
    label: "_StrOrPromise", bucket: str, catalog: str, litellm: str = "", *, same_as_parent: bool = False
) -> Item:
    return Item(label, bucket, bucket, catalog, litellm, same_as_parent=same_as_parent)


_INPUT, _READ, _WRITE, _OUTPUT = BUCKETS = ("uncached_input", "cache_read", "cache_write", "output")
_CREATION = "cache_creation_input_token_cost"

# In the order of a receipt.
ITEMS = {
    _INPUT: Item(_("Uncached input"), _INPUT, "", "input_mtok", "input_cost_per_token"),
    "input_audio": _part(_("Audio input"), _INPUT, "input_audio_mtok", "input_cost_per_audio_token"),
    "input_image": _part(
        _("Image input"), _INPUT, "input_image_mtok", "input_cost_per_image_token", same_as_parent=True
    ),
    "input_video": _part(
        _("Video input"), _INPUT, "input_video_mtok", "input_cost_per_video_token", same_as_parent=True
    ),
    _READ: Item(_("Cache read"), _READ, _INPUT, "cache_read_mtok", "cache_read_input_token_cost"),
    "cache_read_audio": _part(
        _("Cache read, audio"), _READ, "cache_audio_read_mtok", "cache_read_input_audio_token_cost"
    ),
    "cache_read_image": _part(
        _("Cache read, image"), _READ, "cache_image_read_mtok", "cache_read_input_image_token_cost", same_as_parent=True
    ),
    "cache_read_explicit": _part(
        _("Cache read, explicit"), _READ, "", "explicit_cache_read_input_token_cost", same_as_parent=True
    ),
    _WRITE: Item(_("Cache write"), _WRITE, _INPUT, "cache_write_mtok", _CREATION),
    "cache_write_1h": _part(_("Cache write, 1 h"), _WRITE, "cache_write_1h_mtok", f"{_CREATION}_above_1hr"),
    "cache_write_12h": _part(_("Cache write, 12 h"), _WRITE, "cache_write_12h_mtok", f"{_CREATION}_above_12hr"),
    _OUTPUT: Item(_("Output"), _OUTPUT, _INPUT, "output_mtok", "output_cost_per_token"),
    "reasoning": _part(
        _("Reasoning"), _OUTPUT, "output_reasoning_mtok", "output_cost_per_reasoning_token", same_as_parent=True
    ),
    "output_audio": _part(_("Audio output"), _OUTPUT, "output_audio_mtok", "output_cost_per_audio_token"),
    "output_image": _part(_("Image output"), _OUTPUT, "output_image_mtok", "output_cost_per_image_token"),
    "output_video": _part(_("Video output"), _OUTPUT, "output_video_mtok", "output_cost_per_video_token"),
    "request": Item(_("Request fee"), catalog="requests_kcount", litellm="input_cost_per_request", per=THOUSAND),
    "request_low": Item(_("Request fee, low search context"), per=THOUSAND),
    "request_medium": Item(_("Request fee, medium search context"), per=THOUSAND),
    "request_high": Item(_("Request fee, high search context"), per=THOUSAND),
    "web_search": Item(
        _("Web search"), catalog="web_searches_kcount", litellm="search_context_cost_per_query", per=THOUSAND
    ),
    "web_search_preview": Item(_("Web search, preview tool"), per=THOUSAND),
    "maps_search": Item(_("Maps grounding"), litellm="google_maps_grounding_cost_per_query", per=THOUSAND),
    "file_search": Item(_("File search"), catalog="storage_searches_kcount", per=THOUSAND),
    "x_search": Item(_("X search"), per=THOUSAND),
    "attachment_search": Item(_("Attachment search"), per=THOUSAND),
    "code_execution": Item(_("Code execution"), per=THOUSAND),
    "search_unit": Item(_("Rerank search unit"), litellm="input_cost_per_query", per=THOUSAND),
    "citation": Item(_("Citation tokens"), catalog="output_citation_mtok", litellm="citation_cost_per_token"),
    "image_tool_input": Item(_("Image tool input tokens")),
    "image_tool_output": Item(_("Image tool output tokens")),
    "image_tool_call": Item(_("Image tool call"), per=THOUSAND),
    "audio_seconds": Item(
        _("Audio seconds"), catalog="audio_hours", litellm="input_cost_per_second", per=SECONDS_PER_HOUR
    ),
    "character": Item(_("Characters spoken"), catalog="input_mchars"),
    "page": Item(_("Document pages"), catalog="input_document_kpages", litellm="ocr_cost_per_page", per=THOUSAND),
}

# Perplexity's request fee follows `search_context_size`. One of these then takes the place of `request`.
SIZED_REQUESTS = ("request_low", "request_medium", "request_high")

# For each cached item, the item that it would be billed as with no cache.
UNCACHED = {name: _INPUT for name, item in ITEMS.items() if item.bucket in (_READ, _WRITE)} | {
    "cache_read_audio": "input_audio",
    "cache_read_image": "input_image",
}
