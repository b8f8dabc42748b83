"""Events with a realistic spread: mixed formats, random ids, interleaved sessions, users, tags, late and repeated."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Event = dict[str, Any]

USERS = 5000
WIDE_USERS, WIDE_TENANTS = 100_000, 2000
OPEN_SESSIONS = 300
LATE, REPEATED, SESSIONLESS, FAILED = 0.02, 0.01, 0.1, 0.003
DAYS = 30
MODELS = [
    ("anthropic", "claude-sonnet-4-6"),
    ("anthropic", "claude-haiku-4-5-20251001"),
    ("aws", "us.anthropic.claude-sonnet-4-6"),
    ("openai", "gpt-4o-mini-2024-07-18"),
    ("openai", "gpt-5.4-2026-03-05"),
    ("google", "gemini-2.5-flash"),
    ("deepseek", "deepseek-v4-pro"),
    ("openrouter", "openai/gpt-5-mini"),
]
FEATURES = ("chat", "search", "summarize", "agent", "support", "review")


class Shape(NamedTuple):
    """Of a large store. Every shape has far more users than other traffic, a tenant, and a tag for each request."""

    models: Sequence[tuple[str, str]] = MODELS
    projects: int = 1
    unique_tags: Sequence[str] = ("trace",)


SHAPES = {
    "users": Shape(),
    "models": Shape(
        models=MODELS + [(provider, f"{model}-tuned-{n}") for provider, model in MODELS for n in range(499)]
    ),
    "projects": Shape(projects=200),
    "tags": Shape(unique_tags=["trace", *(f"id{n}" for n in range(19))]),
}


@dataclass
class Conversation:
    name: str
    provider: str
    model: str
    user: str
    tags: dict[str, str]
    turns_left: int
    cached: int = 0


class Traffic:
    """`planned` events span the last 30 days."""

    def __init__(self, seed: int, planned: int, shape: Shape | None = None) -> None:
        self.shape, self.conversations = shape, 0
        self.random = random.Random(seed)
        self.clock, self.step = time.time() - DAYS * 86_400, DAYS * 86_400 / planned
        self.open = [self._conversation() for _ in range(OPEN_SESSIONS)]
        self.held: list[Event] = []

    def batch(self, size: int) -> list[Event]:
        events: list[Event] = []
        waiting, self.held = self.held, []
        while len(events) < size:
            if waiting and self.random.random() < 0.1:
                events.append(waiting.pop())
                continue
            event, luck = self._event(), self.random.random()
            if luck < LATE + REPEATED:
                self.held.append(event)
            if luck >= LATE:
                events.append(event)
        self.held += waiting
        return events

    def _id(self, prefix: str) -> str:
        return prefix + self.random.randbytes(12).hex()

    def _conversation(self) -> Conversation:
        pick = self.random
        tags = {"feature": pick.choice(FEATURES), "customer": f"customer-{int(pick.paretovariate(0.7)) % 400}"}
        user = f"user-{pick.randrange(USERS)}"
        if self.shape:
            self.conversations += 1
            user = f"user-{self.conversations % WIDE_USERS}"
            tags["tenant"] = f"tenant-{pick.randrange(WIDE_TENANTS)}"
        name, models = self._id("chat-"), self.shape.models if self.shape else MODELS
        return Conversation(name, *pick.choice(models), user, tags, int(pick.expovariate(1 / 20)) + 1)

    def _event(self) -> Event:
        pick = self.random
        self.clock += pick.expovariate(1 / self.step)
        slot = pick.randrange(OPEN_SESSIONS)
        alone = pick.random() < SESSIONLESS
        talk = self._conversation() if alone else self.open[slot]
        talk.turns_left -= 1
        if not alone and talk.turns_left <= 0:
            self.open[slot] = self._conversation()
        event: Event = {"timestamp": round(self.clock, 3), "provider": talk.provider, "user": talk.user}
        event |= {"tags": talk.tags, "latency_ms": pick.randrange(300, 9000)}
        if self.shape:
            event["tags"] = talk.tags | {name: self._id("") for name in self.shape.unique_tags}
        if not alone:
            event["session_id"] = talk.name
        if pick.random() < FAILED:
            return event | {"request_id": self._id("req_"), "model": talk.model, "status": "error"}
        new = pick.randrange(200, 3000) + (0 if talk.cached else 4000)
        read = talk.cached if pick.random() < 0.9 else 0
        write, talk.cached = talk.cached + new - read, talk.cached + new
        return event | self._body(talk, pick.randrange(3, 60), read, write, pick.randrange(20, 1500))

    def _body(self, talk: Conversation, plain: int, read: int, write: int, output: int) -> Event:
        whole = plain + read + write
        usage: dict[str, Any]
        if talk.provider == "anthropic":
            usage = {"input_tokens": plain, "cache_creation_input_tokens": write, "cache_read_input_tokens": read}
            usage |= {"cache_creation": {"ephemeral_5m_input_tokens": write, "ephemeral_1h_input_tokens": 0}}
            usage |= {"output_tokens": output, "service_tier": "standard"}
            return {"response": {"id": self._id("msg_"), "type": "message", "model": talk.model, "usage": usage}}
        if talk.provider == "aws":
            usage = {"inputTokens": plain, "cacheReadInputTokens": read, "cacheWriteInputTokens": write}
            usage |= {"outputTokens": output, "totalTokens": whole + output}
            return {"request_id": self._id(""), "model": talk.model, "usage": usage}
        if talk.provider == "google":
            usage = {"promptTokenCount": whole, "cachedContentTokenCount": read, "candidatesTokenCount": output}
            usage |= {"thoughtsTokenCount": 64, "totalTokenCount": whole + output + 64}
            return {"response": {"responseId": self._id(""), "modelVersion": talk.model, "usageMetadata": usage}}
        if "gpt-5.4" in talk.model:
            usage = {"input_tokens": whole, "input_tokens_details": {"cached_tokens": read}, "output_tokens": output}
            usage |= {"output_tokens_details": {"reasoning_tokens": output // 2}, "total_tokens": whole + output}
            return {"response": {"id": self._id("resp_"), "object": "response", "model": talk.model, "usage": usage}}
        usage = {"prompt_tokens": whole, "prompt_tokens_details": {"cached_tokens": read}}
        usage |= {"completion_tokens": output, "total_tokens": whole + output}
        if talk.provider == "openrouter":
            usage |= {"cost": ((whole - read) * 0.25 + read * 0.025 + output * 2) / 1e6, "is_byok": False}
        body = {"id": self._id("chatcmpl-"), "model": talk.model, "choices": [], "usage": usage}
        return {"stream": [body]} if self.random.random() < 0.3 else {"response": body}
