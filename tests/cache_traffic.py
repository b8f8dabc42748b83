"""Traffic on real models, for tests of the prompt cache's verdicts and diagnoses."""

from tests.events import START
from tokenbook_client.capture.fingerprint import HashedPrompt
from tokenbook_client.capture.prompt import read_prompt

SONNET = "claude-sonnet-4-6"  # USD per million: input 3, write 3.75, 1 h write 6, read 0.30


def chat(prompt, cached):
    return {"prompt_tokens": prompt, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": cached}}


def messages(plain, write, read):
    counts = {"input_tokens": plain, "cache_creation_input_tokens": write, "cache_read_input_tokens": read}
    return counts | {"output_tokens": 100}


def lane(model, usages, gap=30, name="s", at=0, **fields):
    """One session's calls, `gap` seconds apart."""
    common = {"model": model, "session_id": name} | fields
    return [
        common | {"request_id": f"{name}-{n:04}", "timestamp": START + at + n * gap, "usage": usage}
        for n, usage in enumerate(usages)
    ]


def lone(model, usages, **fields):
    return lane(model, usages, **{"name": "lone", "session_id": None} | fields)


def claude_chat(turns, misses=()):
    """Each turn adds 500 tokens. Those in `misses` write their whole prompt again."""
    return [
        messages(4, 20000 + n * 500, 0) if n == 0 or n in misses else messages(4, 500, 19500 + n * 500)
        for n in range(turns)
    ]


def automatic_chat(turns, misses=()):
    return [chat(20480 + n * 512, 0 if n == 0 or n in misses else 19968 + n * 512) for n in range(turns)]


def fingerprint_of(*texts, system="You are helpful."):
    """As the client makes it, of a user's and the model's messages in turn."""
    history = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return HashedPrompt(read_prompt({"system": system, "messages": history}), b"key").fingerprint()
