"""Finds what can break the prompt cache in a Codex rollout. See `ingest.calls.signals`."""

from msgspec import Struct

from ingest.calls import signals

READ_SHORTFALL_TOKENS = 1200  # a read stops at a block's edge, this far at most before the prompt changed


class Watcher(Struct, omit_defaults=True):
    """What has been logged in the thread since its last call."""

    seen: set[str] = set()
    settings: str = ""  # those of the last call
    prompted: bool = False
    reasoning_from: int = 0  # the input of the first call that reasoned since the last prompt

    def read_notice(self, kind: str) -> None:
        if kind in ("task_started", "user_message"):
            self.prompted = True
        elif kind == "thread_rolled_back":
            self.seen.add(signals.HISTORY_TRIMMED)
        elif kind == "compacted":
            self.reasoning_from = 0

    def read_call(self, usage: dict[str, int], settings: str) -> tuple[str, ...]:
        """Returns the call's signals, and starts afresh."""
        found, self.seen = self.seen, set()
        if self.settings and settings != self.settings:
            found.add(signals.SETTING_CHANGED)
        self.settings = settings
        if self.prompted:
            # OpenAI leaves the reasoning for earlier prompts out, so the input changes from where that began.
            shortfall = self.reasoning_from - usage.get("cached_input_tokens", 0)
            if self.reasoning_from and 0 <= shortfall <= READ_SHORTFALL_TOKENS:
                found.add(signals.REASONING_DROPPED)
            self.prompted, self.reasoning_from = False, 0
        if usage.get("reasoning_output_tokens") and not self.reasoning_from:
            self.reasoning_from = usage.get("input_tokens", 0)
        return tuple(found)
