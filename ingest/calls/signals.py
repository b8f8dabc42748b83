"""What an agent's log shows to have happened since a thread's previous call, that can break its prompt cache.

A signal names the cause of a miss, and does not predict one. The codes are stored.
"""

RESUMED = "resumed"  # the agent was started again, and built its prompt anew
TOOLS_LOADED = "tools_loaded"
SETTING_CHANGED = "setting_changed"  # such as the effort, the mode or the tier
HISTORY_TRIMMED = "history_trimmed"  # earlier messages were cleared or rolled back
PAST_LOOKBACK = "past_lookback"  # more blocks were added than Anthropic looks back over for a cached prefix
REASONING_DROPPED = "reasoning_dropped"  # the read ends where the reasoning for the previous prompt began
