"""What providers send. Every call has 1,200 input tokens, 1,000 of them read from the cache, and 30 output tokens."""

import base64
import json
import struct
import time
import uuid
import zlib

from tests.client.loopback import Loopback, Reply

SECRET = "swordfish"  # in every prompt, answer and key
MESSAGES = [{"role": "user", "content": f"The password is {SECRET}."}]
GPT, CLAUDE, GEMINI = "gpt-4o-mini", "claude-sonnet-4-6", "gemini-2.5-flash"
BEDROCK = "global.anthropic.claude-sonnet-4-6"

CHAT_USAGE = {
    "prompt_tokens": 1200,
    "completion_tokens": 30,
    "total_tokens": 1230,
    "prompt_tokens_details": {"cached_tokens": 1000},
}
RESPONSES_USAGE = {"input_tokens": 1200, "output_tokens": 30, "input_tokens_details": {"cached_tokens": 1000}}
CLAUDE_USAGE = {
    "input_tokens": 200,
    "cache_read_input_tokens": 1000,
    "cache_creation_input_tokens": 0,
    "output_tokens": 30,
}
GEMINI_USAGE = {"promptTokenCount": 1200, "cachedContentTokenCount": 1000, "candidatesTokenCount": 30}
CONVERSE_USAGE = {"inputTokens": 200, "cacheReadInputTokens": 1000, "outputTokens": 30, "totalTokens": 1230}
INTERACTION_USAGE = {"total_input_tokens": 1200, "total_cached_tokens": 1000, "total_output_tokens": 30}


def new_id(prefix):
    return prefix + uuid.uuid4().hex


def sse(chunks, *tail, **headers):
    parts = [
        (f"event: {chunk['type']}\n" if "type" in chunk else "").encode() + f"data: {json.dumps(chunk)}\n\n".encode()
        for chunk in chunks
    ]
    return Reply([*parts, *tail], headers={"Content-Type": "text/event-stream", **headers})


def chat():
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": SECRET}}
    body = {"id": new_id("chatcmpl-"), "object": "chat.completion", "model": GPT}
    return body | {"choices": [choice], "usage": CHAT_USAGE}


def chat_chunks(usage=True, words=5):
    base = {"id": new_id("chatcmpl-"), "object": "chat.completion.chunk", "model": GPT}
    choices = [{"index": 0, "delta": {"content": SECRET}, "finish_reason": None}] * words
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    chunks = [base | {"choices": [choice]} | ({"usage": None} if usage else {}) for choice in choices]
    return [*chunks, base | {"choices": [], "usage": CHAT_USAGE}] if usage else chunks


def chat_stream(usage=True):
    return sse(chat_chunks(usage), b"data: [DONE]\n\n")


def response(**fields):
    item = {"type": "message", "status": "completed", "content": [{"type": "output_text", "text": SECRET}]}
    body = {"id": new_id("resp_"), "object": "response", "model": GPT, "status": "completed", "output": [item]}
    return body | {"instructions": SECRET, "usage": RESPONSES_USAGE} | fields


def response_stream():
    final = response()
    created = {"type": "response.created", "response": final | {"status": "in_progress", "usage": None}}
    deltas = [{"type": "response.output_text.delta", "delta": SECRET}] * 5
    return sse([created, *deltas, {"type": "response.completed", "response": final}])


def embeddings():
    data = [{"object": "embedding", "index": 0, "embedding": [0.31337, 0.5]}]
    usage = {"prompt_tokens": 1200, "total_tokens": 1200}
    return {"object": "list", "model": "text-embedding-3-small", "data": data, "usage": usage}


def message():
    body = {"id": new_id("msg_"), "type": "message", "role": "assistant", "model": CLAUDE, "stop_reason": "end_turn"}
    return body | {"content": [{"type": "text", "text": SECRET}], "usage": CLAUDE_USAGE}


def message_chunks():
    start = message() | {"content": [], "stop_reason": None, "usage": CLAUDE_USAGE | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *[{"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": SECRET}}] * 5,
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 30}},
        {"type": "message_stop"},
    ]


def gemini():
    candidate = {"content": {"role": "model", "parts": [{"text": SECRET}]}, "finishReason": "STOP"}
    return {"responseId": new_id(""), "modelVersion": GEMINI, "candidates": [candidate], "usageMetadata": GEMINI_USAGE}


def gemini_stream():
    final = gemini()
    early = final | {"candidates": [{"content": {"parts": [{"text": SECRET}]}}]}
    return sse([*(early | {"usageMetadata": GEMINI_USAGE | {"candidatesTokenCount": n}} for n in range(1, 6)), final])


def interaction():
    return {"id": new_id("v1_"), "model": GEMINI, "status": "completed", "steps": [], "usage": INTERACTION_USAGE}


def interaction_stream():
    final = interaction()
    created = {"event_type": "interaction.created", "interaction": {"id": final["id"], "status": "in_progress"}}
    delta = {"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": SECRET}}
    return sse([created, *[delta] * 5, {"event_type": "interaction.completed", "interaction": final}])


def converse():
    output = {"message": {"role": "assistant", "content": [{"text": SECRET}]}}
    return {"output": output, "stopReason": "end_turn", "usage": CONVERSE_USAGE, "metrics": {"latencyMs": 5}}


def aws_frame(kind, payload, message_type="event"):
    fields = {f":{message_type}-type": kind, ":message-type": message_type, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + data
    return frame + struct.pack(">I", zlib.crc32(frame))


def aws_stream(frames):
    return Reply(frames, headers={"Content-Type": "application/vnd.amazon.eventstream"})


def converse_stream():
    return aws_stream(
        [
            aws_frame("messageStart", {"role": "assistant"}),
            aws_frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": SECRET}}),
            aws_frame("messageStop", {"stopReason": "end_turn"}),
            aws_frame("metadata", {"usage": CONVERSE_USAGE, "metrics": {"latencyMs": 5}}),
        ]
    )


def invoke_stream(chunks=None):
    encoded = (base64.b64encode(json.dumps(chunk).encode()).decode() for chunk in chunks or message_chunks())
    return aws_stream([aws_frame("chunk", {"bytes": chunk}) for chunk in encoded])


class AnyProvider(Loopback):
    """Answers each call in the format that it asks for, with the fields that strict frameworks insist on."""

    def answer(self, request):
        streamed = request.json.get("stream")
        if "/messages" in request.path:
            return sse(message_chunks()) if streamed else Reply(message())
        if "/responses" in request.path:
            return _whole_response_stream() if streamed else Reply(_whole_response())
        if streamed:
            return chat_stream(usage=(request.json.get("stream_options") or {}).get("include_usage"))
        return Reply(chat() | {"created": int(time.time())})


def _whole_response():
    text = {"type": "output_text", "text": SECRET, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}
    usage = RESPONSES_USAGE | {"total_tokens": 1230, "output_tokens_details": {"reasoning_tokens": 0}}
    return response(output=[item], usage=usage, created_at=int(time.time()))


def _whole_response_stream():
    final = _whole_response()
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    return sse(
        [
            {"type": "response.created", "response": final | {"status": "in_progress", "usage": None, "output": []}},
            {"type": "response.output_text.delta", "delta": SECRET, "logprobs": [], **place},
            {"type": "response.completed", "response": final},
        ]
    )
