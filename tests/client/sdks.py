"""Each real SDK, and every way of calling it."""

import asyncio
import inspect
import json
import ssl
from collections.abc import Callable
from dataclasses import dataclass

import anthropic
import boto3
import httpx
import httpx2
import openai
from botocore.config import Config
from google import genai

from tests.client import wire
from tests.client.wire import BEDROCK, CLAUDE, GEMINI, GPT, MESSAGES, SECRET

ASK_GPT = {"model": GPT, "messages": MESSAGES}
ASK_CLAUDE = {"model": CLAUDE, "messages": MESSAGES, "max_tokens": 99}
ASK_GEMINI = {"model": GEMINI, "contents": SECRET}
CONVERSE = {"modelId": BEDROCK, "messages": [{"role": "user", "content": [{"text": SECRET}]}]}
INVOKE = {"modelId": BEDROCK, "body": json.dumps({"messages": MESSAGES})}
AWS = {"aws_access_key_id": "test", "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
NO_TLS = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}  # loading certificates would take most of the time


def gpt(url, kind=openai.OpenAI, **options):
    return kind(base_url=f"{url}/v1", api_key=SECRET, **{"max_retries": 0} | options)


def async_gpt(url):
    return gpt(url, openai.AsyncOpenAI)


def old_httpx_gpt(url):
    return gpt(url, http_client=httpx.Client(**NO_TLS))


def claude(url, kind=anthropic.Anthropic):
    return kind(base_url=url, api_key=SECRET, max_retries=0)


def async_claude(url):
    return claude(url, anthropic.AsyncAnthropic)


def bedrock_claude(url):
    return anthropic.AnthropicBedrock(base_url=url, aws_access_key="t", aws_secret_key=SECRET, aws_region="us-east-1")


def gemini(url):
    options = {"base_url": url, "client_args": NO_TLS, "async_client_args": NO_TLS}
    return genai.Client(vertexai=False, api_key=SECRET, http_options=options)


def bedrock(url, attempts=1):
    config = Config(retries={"total_max_attempts": attempts, "mode": "standard"})
    return boto3.client("bedrock-runtime", endpoint_url=url, config=config, **AWS)


def plain(kind):
    return lambda url: kind(base_url=url, **NO_TLS)


@dataclass
class Way:
    client: Callable
    reply: Callable
    call: Callable
    provider: str

    def run(self, client):
        """What the app sees."""
        return asyncio.run(_seen(self.call(client)))


async def _seen(result):
    if inspect.isawaitable(result):
        result = await result
    if hasattr(result, "__aiter__"):
        return [_plain(chunk) async for chunk in result]
    if isinstance(result, bytes | dict) or hasattr(result, "model_dump"):
        return _plain(result)
    if isinstance(result, httpx.Response | httpx2.Response):
        return result.content
    return [_plain(chunk) for chunk in result]


def _plain(value):
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude={"sdk_http_response"}, warnings=False)
    return value | {"ResponseMetadata": None} if isinstance(value, dict) else value


def _claude_stream():
    return wire.sse(wire.message_chunks())


def _claude_helper(client):
    with client.messages.stream(**ASK_CLAUDE) as stream:
        return stream.get_final_message()


_OPENAI = {
    "chat": (wire.chat, lambda c: c.chat.completions.create(**ASK_GPT)),
    "chat stream": (
        wire.chat_stream,
        lambda c: c.chat.completions.create(**ASK_GPT, stream=True, stream_options={"include_usage": True}),
    ),
    "responses": (wire.response, lambda c: c.responses.create(model=GPT, input=SECRET)),
    "responses stream": (wire.response_stream, lambda c: c.responses.create(model=GPT, input=SECRET, stream=True)),
}
_ANTHROPIC = {
    "messages": (wire.message, lambda c: c.messages.create(**ASK_CLAUDE)),
    "messages stream": (_claude_stream, lambda c: c.messages.create(**ASK_CLAUDE, stream=True)),
}
_GOOGLE = {
    "generate": (wire.gemini, lambda c: c.models.generate_content(**ASK_GEMINI)),
    "generate stream": (wire.gemini_stream, lambda c: c.models.generate_content_stream(**ASK_GEMINI)),
    "interactions": (wire.interaction, lambda c: c.interactions.create(model=GEMINI, input=SECRET)),
    "interactions stream": (
        wire.interaction_stream,
        lambda c: c.interactions.create(model=GEMINI, input=SECRET, stream=True),
    ),
}
_GOOGLE_ASYNC = {name: (reply, lambda c, call=call: call(c.aio)) for name, (reply, call) in _GOOGLE.items()}
_BOTO = {
    "converse": (wire.converse, lambda c: c.converse(**CONVERSE)),
    "converse stream": (wire.converse_stream, lambda c: c.converse_stream(**CONVERSE)["stream"]),
    "invoke": (wire.message, lambda c: c.invoke_model(**INVOKE)["body"].read()),
    "invoke stream": (wire.invoke_stream, lambda c: c.invoke_model_with_response_stream(**INVOKE)["body"]),
}
_BEDROCK_CLAUDE = {
    "stream": (wire.invoke_stream, lambda c: c.messages.create(**ASK_CLAUDE | {"model": BEDROCK}, stream=True))
}
_POST = {"post": (wire.chat, lambda c: c.post("/v1/chat/completions", json=ASK_GPT))}

WAYS = {
    f"{sdk} {name}": Way(client, reply, call, provider)
    for sdk, client, provider, calls in [
        ("openai", gpt, "openai", _OPENAI),
        ("async openai", async_gpt, "openai", _OPENAI),
        ("openai on httpx", old_httpx_gpt, "openai", _OPENAI),
        ("anthropic", claude, "anthropic", _ANTHROPIC | {"stream helper": (_claude_stream, _claude_helper)}),
        ("async anthropic", async_claude, "anthropic", _ANTHROPIC),
        ("anthropic on bedrock", bedrock_claude, "aws", _BEDROCK_CLAUDE),
        ("google", gemini, "google", _GOOGLE),
        ("async google", gemini, "google", _GOOGLE_ASYNC),
        ("boto3", bedrock, "aws", _BOTO),
        ("httpx", plain(httpx.Client), "openai", _POST),
        ("async httpx", plain(httpx.AsyncClient), "openai", _POST),
        ("httpx2", plain(httpx2.Client), "openai", _POST),
        ("async httpx2", plain(httpx2.AsyncClient), "openai", _POST),
    ]
    for name, (reply, call) in calls.items()
}
