"""A relay on loopback, in front of a provider that caches as the real ones do. Its options are the ways to go wrong."""

import json
from dataclasses import dataclass

from tests.client.loopback import Loopback, Reply
from tests.client.wire import new_id, sse

KEY = "sk-relay-swordfish"
QUESTION_TOKENS = 12


@dataclass
class Counts:
    plain: int
    read: int | None = 0
    written: int | None = 0

    @property
    def total(self):
        return self.plain + (self.read or 0) + (self.written or 0)


class MockRelay(Loopback):
    """`account(number)` says whose cache a call reaches. `alter(counts, request)` may change what is reported.

    `instead(number, request)` may give a reply in place of the provider's.
    """

    def __init__(self, account=None, alter=None, instead=None, drops_markers=False, minimum=1024, names_account=False):
        super().__init__()
        self.account = account or (lambda _: 0)
        self.alter = alter or (lambda counts, _: counts)
        self.instead = instead or (lambda *_: None)
        self.drops_markers, self.minimum, self.names_account = drops_markers, minimum, names_account
        self.cached = set()

    def answer(self, received):
        number, request = len(self.requests), received.json
        if received.headers["Authorization"] != f"Bearer {KEY}":
            return Reply({"error": {"message": f"Bad key: {received.headers['Authorization']}"}}, 401)
        if reply := self.instead(number, request):
            return reply
        write = {"/v1/messages": _message, "/v1/chat/completions": _chat, "/v1/responses": _response}[received.path]
        reply = write(request, self.alter(self._counts(request, self.account(number)), request))
        reply.headers["X-Oneapi-Request-Id"] = f"relay-{number}"
        if self.names_account:
            reply.headers["anthropic-organization-id"] = f"org-{self.account(number)}"
        return reply

    def _counts(self, request, account):
        start = json.dumps(request.get("system") or (request.get("messages") or request["input"])[0])
        tokens = len(start) // 4
        needs_markers = "claude" in request["model"]
        is_marked = "cache_control" in start and not self.drops_markers
        if tokens < self.minimum or (needs_markers and not is_marked):
            return Counts(tokens + QUESTION_TOKENS, 0, 0 if needs_markers else None)
        is_hit = (account, start) in self.cached
        self.cached.add((account, start))
        if needs_markers:
            return Counts(QUESTION_TOKENS, tokens * is_hit, tokens * (not is_hit))
        read = tokens // 128 * 128 * is_hit
        return Counts(tokens + QUESTION_TOKENS - read, read, None)


def _present(**values):
    return {key: value for key, value in values.items() if value is not None}


def _details(counts):
    return _present(cached_tokens=counts.read, cache_write_tokens=counts.written) or None


def _message(request, counts):
    body = {"id": new_id("msg_"), "type": "message", "model": request["model"], "stop_reason": "end_turn"}
    if counts:
        body["usage"] = _present(
            input_tokens=counts.plain, cache_read_input_tokens=counts.read, cache_creation_input_tokens=counts.written
        )
    if not request["stream"]:
        return Reply(body)
    end = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": 0}}
    return sse([{"type": "message_start", "message": body | {"stop_reason": None}}, end, {"type": "message_stop"}])


def _chat(request, counts):
    body = {"id": new_id("chatcmpl-"), "model": request["model"], "choices": [{"index": 0, "finish_reason": "stop"}]}
    usage = counts and _present(prompt_tokens=counts.total, prompt_tokens_details=_details(counts))
    if not request["stream"]:
        return Reply(body | {"usage": usage})
    was_asked = request.get("stream_options", {}).get("include_usage")
    return sse([body, body | {"choices": [], "usage": usage if was_asked else None}], b"data: [DONE]\n\n")


def _response(request, counts):
    usage = counts and _present(input_tokens=counts.total, input_tokens_details=_details(counts))
    body = {"id": new_id("resp_"), "model": request["model"], "output": [], "usage": usage}
    if not request["stream"]:
        return Reply(body)
    created = {"type": "response.created", "response": body | {"usage": None}}
    return sse([created, {"type": "response.completed", "response": body}])
