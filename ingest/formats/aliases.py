"""Every name that a count goes by. To read a new dialect, add its paths here.

The first path with a count other than zero wins, so relays may pad, and a count given under two names is read
once. Each path also matches in camelCase. `a.{b,c}` is short for `a.b a.c`. A list such as
`[{"modality": "AUDIO", "tokenCount": 5}]` is read as `{"audio": 5}`.
"""

_IN = "{prompt_tokens_details,input_tokens_details,input_token_details,prompt_token_details,details}"
_OUT = "{completion_tokens_details,output_tokens_details,output_token_details,details}"
_TIER = "{,priority_,flex_}"  # LangChain prefixes its keys with the service tier
_GEMINI_IN = "{prompt_tokens_details,prompt_token_details,input_tokens_by_modality}"
_GEMINI_CACHED = "{cache_tokens_details,cached_tokens_by_modality}"
_GEMINI_OUT = "{candidates_tokens_details,response_tokens_details,output_tokens_by_modality}"
_XAI_TOOL = "server_side_tools_used.server_side_tool_"


def _lifetime(ttl: str) -> str:
    split = "{cache_creation,raw.cache_creation,anthropic.usage.cache_creation,input_token_details}"
    return f"""
        cache_write_{ttl} cache_write_{ttl}_tokens cache_details.{ttl} {split}.ephemeral_{ttl}_input_tokens
        {_IN}.{{cache_creation_token_details,cache_creation}}.ephemeral_{ttl}_input_tokens
        {_IN}.cache_write_tokens_details.ttl_{ttl}_tokens claude_cache_creation_{ttl[:-1]}_{ttl[-1]}_tokens"""


# Parts that are priced, named as in `pricing.items`.
PARTS = {
    "cache_write_1h": _lifetime("1h"),
    "cache_write_12h": _lifetime("12h"),
    "reasoning": f"""
        reasoning {_OUT}.{{reasoning_tokens,thinking_tokens,thoughts_tokens}} output_token_details.{_TIER}reasoning
        reasoning_tokens thoughts_token_count total_thought_tokens total_reasoning_tokens output_reasoning_tokens
        reasoning_output_tokens output_tokens.reasoning gen_ai.usage.reasoning.output_tokens
        {{gen_ai,llm}}.usage.reasoning_tokens llm.token_count.completion_details.reasoning""",
    "input_audio": f"""
        {_IN}.audio_tokens input_token_details.audio input_audio_tokens {_GEMINI_IN}.audio
        llm.token_count.prompt_details.audio""",
    "input_image": f"{_IN}.image_tokens prompt_image_tokens {_GEMINI_IN}.image billed_units.image_tokens",
    "input_video": f"{_IN}.video_tokens {_GEMINI_IN}.video",
    "cache_read_audio": f"{_IN}.cached_tokens_details.audio_tokens cache_audio_read_tokens {_GEMINI_CACHED}.audio",
    "cache_read_image": f"{_IN}.cached_tokens_details.image_tokens {_GEMINI_CACHED}.image",
    "output_audio": f"""
        {{completion_tokens_details,output_tokens_details,output_token_details}}.audio_tokens output_audio_tokens
        output_token_details.audio {_GEMINI_OUT}.audio llm.token_count.completion_details.audio""",
    "output_image": f"{{completion_tokens_details,output_tokens_details}}.image_tokens {_GEMINI_OUT}.image",
    "output_video": f"{_GEMINI_OUT}.video",
    "web_search": f"""
        {{server_tool_use,server_tool_use_details,prompt_tokens_details,details}}.web_search_requests web_searches
        raw.server_tool_use.web_search_requests web_search_requests connectors.web_search
        server_side_tool_usage_details.web_search_calls {_XAI_TOOL}web_search num_search_queries
        grounding_tool_count.google_search""",
    "x_search": f"server_side_tool_usage_details.x_search_calls {_XAI_TOOL}x_search",
    "file_search": f"server_side_tool_usage_details.file_search_calls {_XAI_TOOL}collections_search",
    "attachment_search": f"server_side_tool_usage_details.document_search_calls {_XAI_TOOL}attachment_search",
    "code_execution": f"server_side_tool_usage_details.code_interpreter_calls {_XAI_TOOL}code_execution",
    "search_unit": "billed_units.search_units",
    "citation": "citation_tokens",
    "audio_seconds": "seconds audio_seconds prompt_audio_seconds",
    "page": "pages_processed",
}

COUNTS = PARTS | {
    "input": """
        uncached_input billed_units.input_tokens prompt_tokens input_tokens input_tokens.total prompt_token_count
        total_input_tokens gen_ai.usage.{input,prompt}_tokens llm.token_count.prompt input input_token_count
        input_text_token_count request_tokens prompt_eval_count token_count tokens.input_tokens""",
    "extra_input": "tool_use_prompt_token_count total_tool_use_tokens billed_units.image_tokens connector_tokens",
    "output": """
        billed_units.output_tokens completion_tokens output_tokens output_tokens.total candidates_token_count
        response_token_count total_output_tokens gen_ai.usage.{output,completion}_tokens llm.token_count.completion
        output output_token_count generation_token_count response_tokens eval_count total_output_text_token_count
        tokens.output_tokens""",
    "total": "total_tokens total_token_count total llm.token_count.total {gen_ai,llm}.usage.total_tokens",
    "cache_read": f"""
        cache_read {_IN}.{{cached_tokens,cache_read_tokens,cache_read_input_tokens}}
        input_token_details.{_TIER}cache_read cache_read_input_tokens cache_read_input_token_count
        prompt_cache_hit_tokens cached_tokens num_cached_tokens cached_prompt_text_tokens cached_content_token_count
        total_cached_tokens cache_read_tokens cached_input_tokens cache.read input_tokens.cache_read
        gen_ai.usage.{{cache_read.input_tokens,cache_read_input_tokens,input_tokens.cached}}
        llm.token_count.prompt_details.cache_read""",
    "cache_write": f"""
        cache_write
        {_IN}.{{cache_write_tokens,cache_creation_tokens,cache_creation_input_tokens,cached_creation_tokens}}
        input_token_details.{_TIER}cache_creation cache_creation_input_tokens cache_write_input_tokens
        cache_write_input_token_count cache_write_tokens cache_creation_tokens cache.write input_tokens.cache_write
        gen_ai.usage.{{cache_write.input_tokens,cache_creation.input_tokens,cache_creation_input_tokens}}
        llm.token_count.prompt_details.cache_write""",
    "cache_read_video": f"{_GEMINI_CACHED}.video",
    "cache_write_5m": _lifetime("5m"),
    "cache_write_30m": _lifetime("30m"),
    "requests": "requests",
    "priority": "input_token_details.priority",
    "flex": "input_token_details.flex",
}

# Sub-calls, each priced alone, and their family if it is always the same. `svg_usage` is a single, extra call.
SUB_CALLS = {"iterations": "anthropic", "request_usage_entries": "", "svg_usage": ""}
