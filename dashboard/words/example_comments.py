"""The comments in the code of cache_examples.toml."""

from django.utils.translation import gettext_lazy as _

COMMENTS = {
    "marks_last_message": _("marks the last message, on every turn"),
    "no_marker_here": _("what varies has no marker"),
    "no_write_past_breakpoint": _("nothing is written past the breakpoint"),
    "nothing_that_varies": _("no time, id or retrieved text"),
    "never_edit": _("and never edit what is already there"),
    "moonshot_name": _("Moonshot's name for it"),
    "compact_in_claude_code": _(
        "In Claude Code, run /compact before you leave. In your own code, while the cache is still warm:"
    ),
    "while_warm": _("while the cache is still warm"),
    "compact_in_codex": _("In Codex, run /compact before you leave. In your own code, while the cache is still warm:"),
    "ask_the_relay": _("ask the relay which field it keeps together"),
    "one_region": _(
        "An inference profile may serve each call from another region, "
        "so call the model in one region if it allows that."
    ),
    "one_cache_key": _("One key for all the calls that share a start, such as a session's."),
    "explicit_cache": _("Only an explicit cache is sure to be read. Its storage is charged by the hour."),
    "one_api_key": _("Use one API key for the session, and name the session where the provider or relay takes that."),
    "records_answer_and_fingerprints": _("records the answer, and a fingerprint of each prompt"),
    "records_fingerprints": _("records a fingerprint of each prompt"),
    "from_gpt_5_6": _("from GPT-5.6"),
    "as_openrouter": _("as OpenRouter takes it"),
    "this_writes": _("writes"),
    "these_read": _("read"),
    "fills_the_cache": _("fills the cache"),
    "none_is_dropped": _("None means that it was dropped before it reached you"),
    "whole_usage": _("with all of usage_metadata"),
    "anthropic_read_field": _("should have cache_read_input_tokens"),
    "bedrock_read_field": _("should have cacheReadInputTokens"),
    "openai_read_field": _("should have prompt_tokens_details.cached_tokens"),
    "connect_tools_first": _("Claude Code: start with every server connected, and with its tools loaded at once."),
    "not_every_turn": _("and not on every turn"),
    "both_ends": _("where the turn before ended, and where this one does"),
}
