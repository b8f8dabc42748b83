"""A terminal chat whose every turn appears in Tokenbook, as one session.

    pip install ./client openai
    export TOKENBOOK_URL=http://127.0.0.1:8000 TOKENBOOK_KEY=... OPENAI_API_KEY=...
    python examples/chat.py [MODEL]

Set OPENAI_BASE_URL to use any compatible provider. Type /forget to drop the history, and Ctrl-D to leave.
"""

import sys
import uuid

from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam

from tokenbook_client import Tokenbook

book = Tokenbook()
client = book.track(OpenAI())


def answer(model: str, messages: list[ChatCompletionMessageParam]) -> str:
    text = ""
    for chunk in client.chat.completions.create(model=model, messages=messages, stream=True):
        if chunk.choices and (words := chunk.choices[0].delta.content):
            print(words, end="", flush=True)
            text += words
    print()
    return text


def chat(model: str = "gpt-4o-mini") -> None:
    messages: list[ChatCompletionMessageParam] = []
    session_id = f"chat-{uuid.uuid4().hex[:8]}"
    print(f"Session {session_id}. Ask away.")
    with book.session(session_id, tags={"app": "example"}):
        for line in filter(None, map(str.strip, sys.stdin)):
            if line == "/forget":
                messages.clear()
                book.compacted()  # the next turn cannot hit the prompt cache, and should not count as a miss
                continue
            messages.append({"role": "user", "content": line})
            messages.append({"role": "assistant", "content": answer(model, messages)})


if __name__ == "__main__":
    chat(*sys.argv[1:2])
