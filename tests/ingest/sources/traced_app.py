"""Makes calls under a real instrumentation. It is a process of its own, since those patch the SDKs for good."""

import os
import sys
from contextlib import nullcontext, suppress

import anthropic
import openai
from opentelemetry import context, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.client.wire import CLAUDE, GPT, MESSAGES
from tokenbook_client import Tokenbook

library, url = sys.argv[1:]
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))  # so that each parent follows its children
trace.set_tracer_provider(provider)
if library == "openinference":
    from openinference.instrumentation.anthropic import AnthropicInstrumentor
    from openinference.instrumentation.openai import OpenAIInstrumentor

    context.attach(context.set_value("session.id", "chat"))
else:
    from opentelemetry.instrumentation.anthropic import AnthropicInstrumentor
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor
AnthropicInstrumentor().instrument()
OpenAIInstrumentor().instrument()

claude, gpt = anthropic.Anthropic(base_url=url, api_key="key"), openai.OpenAI(base_url=url, api_key="key")
ask = {"model": CLAUDE, "max_tokens": 9, "messages": MESSAGES}
if library == "openinference":
    with suppress(anthropic.BadRequestError):
        claude.messages.create(**ask)
if os.environ.get("TOKENBOOK_KEY"):
    book = Tokenbook()
    claude, gpt = book.track(claude), book.track(gpt)
    labels = book.session("chat", user="ada")
else:
    labels = nullcontext()
with labels:
    claude.messages.create(**ask)
    list(claude.messages.create(**ask, stream=True))
    gpt.chat.completions.create(model=GPT, messages=MESSAGES)
    gpt.responses.create(model=GPT, input="Hello")
