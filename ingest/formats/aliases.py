"""Every name that a count goes by. To read a new dialect, add its paths here.

The first path with a count other than zero wins, so relays may pad, and a count given under two names is read
once. Letter case and underscores do not matter, and a path may be nested objects or one dotted key. `a.{b,c}` is
short for `a.b a.c`. A list such as `[{"modality": "AUDIO", "tokenCount": 5}]` is read as `{"audio": 5}`.
"""

# What follows one of these is read as if it stood alone: `gen_ai.usage.input_tokens` is `input_tokens`.
NAMESPACES = "gen_ai.usage.partial {gen_ai,llm,ai,anthropic}.usage additional_counts"
# So is what follows these, where an SDK repeats the provider's counts. They only fill in what the SDK's own lack.
COPIES = "raw details native_usage"

_IN = "{prompt_tokens_details,input_tokens_details,input_token_details,prompt_token_details}"
_OUT = "{completion_tokens_details,output_tokens_details,output_token_details}"
_TOKENS = "{tokens,token_count}"  # .NET writes the second
_TIER = "{,priority_,flex_}"  # LangChain prefixes its keys with the service tier
_GEMINI_IN = "{prompt_tokens_details,prompt_token_details,input_tokens_by_modality}"
_GEMINI_CACHED = "{cache_tokens_details,cached_tokens_by_modality}"
_GEMINI_OUT = "{candidates_tokens_details,response_tokens_details,output_tokens_by_modality}"
_XAI_TOOL = "server_side_tools_used.server_side_tool_"


def _lifetime(ttl: str) -> str:
    return f"""
        cache_write_{ttl} {{,input_}}cache_write_{ttl}_tokens cache_details.{ttl}
        {{cache_creation.,input_token_details.,cache_creation_,}}ephemeral_{ttl}_input_tokens
        {_IN}.{{cache_creation_token_details,cache_creation}}.ephemeral_{ttl}_input_tokens
        {_IN}.cache_write_tokens_details.ttl_{ttl}_tokens {{claude_,}}cache_creation_{ttl}_tokens"""


def _input(modality: str) -> str:
    return f"""
        {_IN}.{modality}_{_TOKENS} input_token_details.{modality} {{,llm_}}input_{modality}_{_TOKENS}
        prompt_{modality}_tokens {_GEMINI_IN}.{modality} llm.token_count.prompt_details.{modality}
        {modality}.input_tokens {modality}_prompt_tokens {modality}_tokens"""


def _cached(modality: str) -> str:
    return f"""
        {_IN}.cached_tokens_details.{modality}_tokens cache_{modality}_read_tokens {_GEMINI_CACHED}.{modality}
        {modality}.cache_read.input_tokens {{cache_read_input,input_cached,llm_input_cached}}_{modality}_tokens
        {modality}_cache_tokens"""


def _output(modality: str) -> str:
    return f"""
        {_OUT}.{modality}_{_TOKENS} {{,llm_}}output_{modality}_{_TOKENS} output_token_details.{modality}
        {_GEMINI_OUT}.{modality} llm.token_count.completion_details.{modality} {modality}.output_tokens
        {modality}_{{candidates,response}}_tokens"""


# Parts that are priced, named as in `pricing.items`.
PARTS = {
    "cache_write_1h": _lifetime("1h"),
    "cache_write_12h": _lifetime("12h"),
    "reasoning": f"""
        reasoning {_OUT}.{{reasoning,thinking,thoughts}}_{_TOKENS} output_token_details.{_TIER}reasoning
        {{reasoning,thoughts,thinking}}_{_TOKENS} total_thought_tokens total_reasoning_tokens output_reasoning_tokens
        reasoning_output_tokens output_tokens.reasoning reasoning.output_tokens experimental.reasoning_tokens
        llm.token_count.completion_details.reasoning thoughts""",
    "input_audio": _input("audio"),
    "input_image": f"{_input('image')} billed_units.image_tokens",
    "input_video": _input("video"),
    "cache_read_audio": _cached("audio"),
    "cache_read_image": _cached("image"),
    "output_audio": f"{_output('audio')} details.audio_tokens",  # pydantic-ai copies OpenAI's details of the output
    "output_image": _output("image"),
    "output_video": _output("video"),
    "web_search": f"""
        {{server_tool_use,server_tool_use_details,prompt_tokens_details}}.web_search_requests web_searches
        web_search_requests connectors.web_search server_side_tool_usage_details.web_search_calls
        {_XAI_TOOL}web_search num_search_queries grounding_tool_count.google_search""",
    "maps_search": "prompt_tokens_details.google_maps_grounding_requests grounding_tool_count.google_maps",
    "x_search": f"server_side_tool_usage_details.x_search_calls {_XAI_TOOL}x_search",
    "file_search": f"server_side_tool_usage_details.file_search_calls {_XAI_TOOL}collections_search",
    "attachment_search": f"server_side_tool_usage_details.document_search_calls {_XAI_TOOL}attachment_search",
    "code_execution": f"server_side_tool_usage_details.code_interpreter_calls {_XAI_TOOL}code_execution",
    "search_unit": "billed_units.search_units search_units",
    "citation": "citation_tokens",
    "audio_seconds": "seconds audio_seconds prompt_audio_seconds audio_duration",
    "character": "input_characters",
    "page": "pages_processed",
}

# The counts that describe the whole call. One object may give them in two conventions, so they need not agree.
TOTALS = {
    "input": """
        uncached_input billed_units.input_tokens prompt_tokens input_tokens input_tokens.total prompt_token_count
        total_input_tokens llm.token_count.prompt prompt input input_token_count input_text_token_count request_tokens
        prompt_eval_count token_count tokens.input_tokens llm_prompt_tokens""",
    "extra_input": """
        tool_use_prompt_token_count total_tool_use_tokens billed_units.image_tokens connector_tokens tool
        tool_token_count""",
    "output": """
        billed_units.output_tokens completion_tokens output_tokens output_tokens.total candidates_token_count
        response_token_count total_output_tokens llm.token_count.completion output candidates output_token_count
        generation_token_count response_tokens eval_count total_output_text_token_count tokens.output_tokens
        llm_completion_tokens""",
    "total": "total_tokens total_token_count total llm.token_count.total billed_units.total_tokens",
    "requests": "requests successful_requests num_model_requests",
}

COUNTS = {
    **PARTS,
    **TOTALS,
    "cache_read": f"""
        cache_read {_IN}.{{cached_tokens,cache_read_tokens,cache_read_input_tokens,cached_token_count}}
        input_token_details.{_TIER}cache_read cache_read_input_{_TOKENS} prompt_cache_hit_tokens cached_tokens
        num_cached_tokens cached_prompt_text_tokens cached_content_{_TOKENS} total_cached_tokens cache_read_tokens
        cached_input_{_TOKENS} cache.read input_tokens.{{cache_read,cached}} cache_read.input_tokens
        llm.token_count.prompt_details.cache_read cached_prompt_tokens {{,llm_}}prompt_cached_tokens
        input_cached_tokens prompt_tokens_cached cached""",
    "cache_write": f"""
        cache_write
        {_IN}.{{cache_write_{_TOKENS},cache_creation_tokens,cache_creation_input_tokens,cached_creation_tokens}}
        input_token_details.{_TIER}cache_creation cache_{{creation,write}}_input_{_TOKENS} cache_write_{_TOKENS}
        cache_creation_tokens cache.write input_tokens.cache_write cache_{{write,creation}}.input_tokens
        llm.token_count.prompt_details.cache_write input_cache_{{creation,write}}_tokens""",
    "cache_read_video": _cached("video"),
    "cache_write_5m": _lifetime("5m"),
    "cache_write_30m": _lifetime("30m"),
    "input_tool_use": "prompt_tokens_details.tool_use_tokens",  # LiteLLM's, inside the prompt or beside it
    # Only a split by modality. The AI SDK's and LiteLLM's `text_tokens` are whatever is not reasoning.
    "output_text": f"{_GEMINI_OUT}.text text.output_tokens {{,llm_}}output_text_tokens text_candidates_tokens",
    "priority": "input_token_details.priority",
    "flex": "input_token_details.flex",
}

# Numbers that do not bear on cost. Any other that is not 0 is flagged as unread. `*` stands for anything.
_MODALITY = "{text,document,modality_unspecified}"
NO_COST = {
    "what is left of a bucket once its priced parts are out": f"""
        {{{_IN},{_OUT},{_IN}.cached_tokens_details}}.{{text,document}}_{_TOKENS} {_input("{text,document}")}
        {_cached("{text,document}")} {{{_GEMINI_IN},{_GEMINI_CACHED},{_GEMINI_OUT}}}.{{{_MODALITY},token_count}}
        output_token_details.text output_tokens.text output_text_token_count input_tokens.no_cache
        input_token_details.no_cache_tokens input_uncached_tokens prompt_cache_miss_tokens
        output_token_details.{{priority,flex}} llm.token_count.completion_details.text""",
    "a slice that costs the same as its bucket": f"""
        {{{_OUT}.,}}{{accepted,rejected}}_prediction_{_TOKENS} tool_use_prompt_tokens_details.*
        tool_use_tokens_by_modality.* details.{{,*_}}tool_use_prompt_tokens experimental.system_instruction_tokens
        compaction.{{input,output}}_tokens details.compaction_* details.message_iterations initial_input_tokens
        {_IN}.initial_prompt_tokens context_details.{{input,output}}_tokens""",
    "counts that are given twice, or that another request has": """
        x_details.{input,output,total}_tokens x_details.{input,output}_tokens_details.* earlier_model_usage.*""",
    "tools that cost only their tokens": f"""
        {{server_tool_use,server_tool_use_details}}.{{web_fetch_requests,tool_search_requests,tool_calls_*}}
        web_fetch_requests server_side_tool_usage_details.mcp_calls {_XAI_TOOL}{{mcp,view_image,view_x_video}}
        num_server_side_tools_used tool_calls tool_uses""",
    "a charge, which `ingest.formats.charges` reads, or a tool's estimate of one": """
        cost cost.* cost_details.* cost_in_usd_ticks {,total_,estimated_}cost{,_usd} {input,output}_cost market_cost
        gateway_cost neurons upstream_inference_*cost logfire_ai_gateway.*""",
    "speed": """
        {queue,prompt,completion,total,start,end,acquire}_time total_{,prompt_,completion_}time_sec
        {total,load,model_load,prompt_eval,eval,generation,session}_duration {invocation,first_byte,total}_latency
        {duration,duration_api,session_duration,acquire_time,latency}_ms time_to_first_token* {ttft,ttfb}{,_ms}
        *_per_sec *_per_second *_per_sec_{first_ten,graph} acceptance_rate latency_checkpoint.* timestamp""",
    "limits, sizes and codes": """
        {,model_}context_window max_{,output_}tokens experimental.reasoning_tokens_limit doc_size_bytes request_count
        traffic_type service_tier run_total {,request_,user_}id{,.dropped_numbers}""",
}

# Lists of sub-calls, each priced alone, and their family if it is always the same. `svg_usage` is one extra call.
SUB_CALLS = {
    "iterations": "anthropic",
    "request_usage_entries": "",
    "requestUsageEntries": "",
    "steps": "",
    "model_usage": "",
    "svg_usage": "",
}
