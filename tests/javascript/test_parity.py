"""On random input, the two clients send the same."""

import json
import random
from hashlib import sha256

from tests.javascript.node import run_script
from tokenbook_client.capture.fingerprint import HashedPrompt
from tokenbook_client.capture.prompt import read_prompt
from tokenbook_client.capture.scrub import scrub
from tokenbook_client.labels import name

IMPORTS = """
import { json } from "node:stream/consumers";
import { FingerprintKey, HashedPrompt } from "./dist/capture/fingerprint.js";
import { readPrompt } from "./dist/capture/prompt.js";
import { scrub } from "./dist/capture/scrub.js";
import { toName } from "./dist/labels.js";
"""
TEXTS = ["", "a", 'Grüß "dich"\n', "😀", "\uffee", "\ud800", "\x7f\u2028", "12.5", "x" * 201]
PROMPT_KEYS = """
    system instructions messages contents input prompt message tools functions toolConfig toolChoice role type text
    content cache_control parameters functionDeclarations thinking generationConfig thinkingConfig 😀 \uffee __proto__
"""
PROMPT_VALUES = [*TEXTS, "user", "assistant", "system", "text", "function_call", 0, 7, 0.5, True, False, None]
BODY_KEYS = """
    id model usage usageMetadata modelUsage message response choices candidates error delta custom_id type ttl text
    service_tier prompt_tokens max_tokens cost groundingMetadata webSearchQueries embeddings statistics constructor
"""
BODY_VALUES = [*TEXTS, 0, 7, 0.5, True, None]


def in_javascript(function, inputs):
    script = f"{IMPORTS} console.log(JSON.stringify((await json(process.stdin)).map({function})))"
    done = run_script(script, stdin=json.dumps(inputs))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def random_objects(keys, values, count=1500):
    chance, keys = random.Random(1), keys.split()

    def an_object(depth):
        return {key: a_value(depth - 1) for key in chance.sample(keys, chance.randint(0, 5))}

    def a_value(depth):
        kind = chance.randrange(3) if depth else 0
        if kind == 2:
            return [a_value(depth - 1) for _ in range(chance.randint(0, 3))]
        return an_object(depth) if kind else chance.choice(values)

    return [an_object(4) for _ in range(count)]


def history(length):
    return {"messages": [{"role": ("user", "assistant")[n % 2], "content": str(n)} for n in range(length)]}


def test_fingerprints_are_the_same():
    requests = [*random_objects(PROMPT_KEYS, PROMPT_VALUES), *map(history, (1, 47, 48, 49, 97, 500))]
    requests += [{"input": "a", "previous_response_id": "resp_0"}, {"input": "a", "conversation": {"id": "conv_1"}}]
    key = sha256(b"fingerprint:key").digest()
    found = in_javascript(
        "(one) => new HashedPrompt(readPrompt(one), new FingerprintKey('key')).fingerprint('r')", requests
    )
    for request, fingerprint in zip(requests, found, strict=True):
        assert fingerprint == HashedPrompt(read_prompt(request), key).fingerprint("r"), request


def test_the_same_fields_leave_the_app():
    bodies = random_objects(BODY_KEYS, BODY_VALUES)
    for body, kept in zip(bodies, in_javascript("scrub", bodies), strict=True):
        assert kept == scrub(body), body


def test_labels_are_cut_alike():
    labels = [*TEXTS, "😀" * 200, "😀" * 201, "a b\u00a0c", "\n" * 300 + "a"]
    assert in_javascript("toName", labels) == list(map(name, labels))
