"""The address, headers and body of a call, in each protocol."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from ..capture.scrub import Json
from .models import is_claude, is_openai
from .start import Start

PATHS = {"anthropic": "/messages", "openai": "/chat/completions", "responses": "/responses"}
NAMES = {"anthropic": "Anthropic's Messages", "openai": "OpenAI's Chat Completions", "responses": "OpenAI's Responses"}
MAX_OUTPUT = 100  # tokens. The answer is one word, but a model that reasons may fail if it has no room.
_MARKER = {"cache_control": {"type": "ephemeral"}}


@dataclass(frozen=True)
class Target:
    url: str
    protocol: str
    model: str

    @classmethod
    def at(cls, address: str, model: str, protocol: str | None = None) -> "Target":
        """`address` is a relay's root, an SDK's base URL or a whole endpoint."""
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("the URL must start with https:// or http:// and name a host")
        if parts.username is not None:
            raise ValueError("the URL must hold no user or password: the key comes from the environment")
        path = parts.path.rstrip("/")
        named = next((name for name, ending in PATHS.items() if path.endswith(ending)), None)
        if named and protocol and named != protocol:
            raise ValueError(f"the URL is that of {NAMES[named]}, but --protocol is {protocol}")
        protocol = protocol or named or _usual_protocol(model)
        if not named:
            version = r"/v\d\w*$" if protocol == "anthropic" else r"/v\d\w*(/|$)"
            path += ("" if re.search(version, path) else "/v1") + PATHS[protocol]
        return cls(parts._replace(path=path, fragment="").geturl(), protocol, model)

    def headers(self, key: str) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "tokenbook-client"}
        if self.protocol == "anthropic":
            headers |= {"x-api-key": key, "anthropic-version": "2023-06-01"}
        if self.protocol != "anthropic" or urlsplit(self.url).hostname != "api.anthropic.com":
            headers["Authorization"] = f"Bearer {key}"  # some relays read only this one, in any protocol
        return headers

    def body(self, start: Start, question: str, streamed: bool) -> Json:
        """It names its start wherever the protocol has a place, for a relay that keeps a session on one account."""
        write = {"anthropic": self._messages, "openai": self._chat, "responses": self._responses}[self.protocol]
        return {"model": self.model, "stream": streamed} | write(start, {"role": "user", "content": question}, streamed)

    def _messages(self, start: Start, question: Json, _streamed: bool) -> Json:
        return {
            "system": [{"type": "text", "text": start.text} | _MARKER],
            "messages": [question],
            "max_tokens": MAX_OUTPUT,
            "metadata": {"user_id": start.id},
        }

    def _chat(self, start: Start, question: Json, streamed: bool) -> Json:
        content = [{"type": "text", "text": start.text} | _MARKER] if is_claude(self.model) else start.text
        body: Json = {"messages": [{"role": "system", "content": content}, question]}
        if streamed:
            body["stream_options"] = {"include_usage": True}
        if is_openai(self.model):
            return body | {"max_completion_tokens": MAX_OUTPUT, "prompt_cache_key": start.id}
        return body | {"max_tokens": MAX_OUTPUT}

    def _responses(self, start: Start, question: Json, _streamed: bool) -> Json:
        # As a message, since relays of Codex replace `instructions`.
        content = [{"type": "input_text", "text": start.text} | (_MARKER if is_claude(self.model) else {})]
        return {
            "input": [{"role": "developer", "content": content}, question],
            "max_output_tokens": MAX_OUTPUT,
            "prompt_cache_key": start.id,
            "store": False,
        }


def _usual_protocol(model: str) -> str:
    if is_claude(model):
        return "anthropic"
    return "responses" if "codex" in model.lower() else "openai"
