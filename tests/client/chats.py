"""A conversation through each real SDK, against a provider whose replies the test chooses."""

import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass

from tests.client import sdks, wire
from tests.client.loopback import Reply
from tests.client.wire import BEDROCK, CLAUDE, GEMINI, GPT

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}}
MARKER = {"cache_control": {"type": "ephemeral"}}


def _roles(texts, reply="assistant"):
    return [(reply if n % 2 else "user", text) for n, text in enumerate(texts)]


def _chat(system, tools, texts):
    messages = [{"role": role, "content": text} for role, text in [("system", system), *_roles(texts)]]
    messages[-1]["content"] = [{"type": "text", "text": texts[-1], **MARKER}]
    functions = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in tools]
    return {"model": GPT, "messages": messages, "tools": functions}


def _responses(system, tools, texts):
    items = [{"role": role, "content": text} for role, text in _roles(texts)]
    items[-1] = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": texts[-1]}]}
    functions = [{"type": "function", "name": name, "parameters": SCHEMA} for name in tools]
    return {"model": GPT, "instructions": system, "input": items if texts[1:] else texts[0], "tools": functions}


def _claude(system, tools, texts):
    messages = [{"role": role, "content": text} for role, text in _roles(texts)]
    messages[-1]["content"] = [{"type": "text", "text": texts[-1], **MARKER}]
    defined = [{"name": name, "input_schema": SCHEMA} for name in tools]
    if len(texts) == 1:
        system, defined[-1] = [{"type": "text", "text": system, **MARKER}], defined[-1] | MARKER
    return {"max_tokens": 9 + len(texts), "system": system, "messages": messages, "tools": defined}


def _gemini(system, tools, texts):
    contents = [{"role": role, "parts": [{"text": text}]} for role, text in _roles(texts, "model")]
    declared = [{"function_declarations": [{"name": name, "parameters_json_schema": SCHEMA} for name in tools]}]
    config = {"system_instruction": system, "tools": declared}
    return {"model": GEMINI, "contents": contents if texts[1:] else texts[0], "config": config}


def _interactions(system, tools, texts):
    steps = [
        {"type": "user_input" if role == "user" else "model_output", "content": [{"type": "text", "text": text}]}
        for role, text in _roles(texts)
    ]
    functions = [{"type": "function", "name": name, "parameters": SCHEMA} for name in tools]
    history = steps if texts[1:] else texts[0]
    return {"model": GEMINI, "system_instruction": system, "input": history, "tools": functions}


def _converse(system, tools, texts):
    point = [{"cachePoint": {"type": "default"}}]
    messages = [{"role": role, "content": [{"text": text}]} for role, text in _roles(texts)]
    messages[-1]["content"] += point
    specs = [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in tools]
    early = point if len(texts) == 1 else []
    config = {"tools": specs + early}
    return {"modelId": BEDROCK, "system": [{"text": system}, *early], "messages": messages, "toolConfig": config}


def _invoke(*prompt):
    return {"modelId": BEDROCK, "body": json.dumps(_claude(*prompt))}


def _said(body, text):
    return json.loads(json.dumps(body).replace(wire.SECRET, json.dumps(text)[1:-1]))


def _spelled(chunks, text):
    """The stream's five text chunks, each with a fifth of `text`."""
    size = -(-len(text) // 5)
    pieces = (text[n * size : (n + 1) * size] for n in range(6))
    return [_said(chunk, next(pieces)) if wire.SECRET in json.dumps(chunk) else chunk for chunk in chunks]


def _whole(make):
    def reply(text):
        packed = gzip.compress(json.dumps(_said(make(), text)).encode())
        return Reply([packed], headers={"Content-Encoding": "gzip"})

    return reply


def _response_stream(text):
    final = _said(wire.response(), text)
    created = {"type": "response.created", "response": final | {"output": [], "usage": None}}
    deltas = _spelled([{"type": "response.output_text.delta", "delta": wire.SECRET}] * 5, text)
    done = {"type": "response.output_text.done", "text": text}
    return wire.sse([created, *deltas, done, {"type": "response.completed", "response": final}])


def _interaction(text):
    return wire.interaction() | {"steps": [{"type": "model_output", "content": [{"type": "text", "text": text}]}]}


def _converse_stream(text):
    frames = wire.converse_stream().body
    frames[1] = wire.aws_frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": text}})
    return wire.aws_stream(frames)


@dataclass
class Chat:
    client: Callable
    request: Callable
    call: Callable
    reply: Callable

    def ask(self, client, provider, texts, answer="Fine.", system="Be brief.", tools=("find", "book")):
        """`texts` are the user's and the model's, in turn."""
        provider.will(self.reply(answer))
        self.call(client, self.request(system, tools, list(texts)))


CHATS = {
    "chat": Chat(sdks.gpt, _chat, lambda c, r: c.chat.completions.create(**r), _whole(wire.chat)),
    "chat stream": Chat(
        sdks.gpt,
        _chat,
        lambda c, r: list(c.chat.completions.create(**r, stream=True)),
        lambda text: wire.sse(_spelled(wire.chat_chunks(), text), b"data: [DONE]\n\n"),
    ),
    "responses": Chat(sdks.gpt, _responses, lambda c, r: c.responses.create(**r), _whole(wire.response)),
    "responses stream": Chat(
        sdks.gpt, _responses, lambda c, r: list(c.responses.create(**r, stream=True)), _response_stream
    ),
    "messages": Chat(sdks.claude, _claude, lambda c, r: c.messages.create(**r, model=CLAUDE), _whole(wire.message)),
    "messages stream": Chat(
        sdks.claude,
        _claude,
        lambda c, r: list(c.messages.create(**r, model=CLAUDE, stream=True)),
        lambda text: wire.sse(_spelled(wire.message_chunks(), text)),
    ),
    "gemini": Chat(sdks.gemini, _gemini, lambda c, r: c.models.generate_content(**r), _whole(wire.gemini)),
    "gemini stream": Chat(
        sdks.gemini,
        _gemini,
        lambda c, r: list(c.models.generate_content_stream(**r)),
        lambda text: wire.sse(_spelled([wire.gemini()] * 5, text)),
    ),
    "interactions": Chat(sdks.gemini, _interactions, lambda c, r: c.interactions.create(**r), _interaction),
    "converse": Chat(sdks.bedrock, _converse, lambda c, r: c.converse(**r), lambda text: _said(wire.converse(), text)),
    "converse stream": Chat(
        sdks.bedrock, _converse, lambda c, r: list(c.converse_stream(**r)["stream"]), _converse_stream
    ),
    "invoke": Chat(
        sdks.bedrock, _invoke, lambda c, r: c.invoke_model(**r)["body"].read(), lambda text: _said(wire.message(), text)
    ),
    "invoke stream": Chat(
        sdks.bedrock,
        _invoke,
        lambda c, r: list(c.invoke_model_with_response_stream(**r)["body"]),
        lambda text: wire.invoke_stream(_spelled(wire.message_chunks(), text)),
    ),
}
