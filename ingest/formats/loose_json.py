"""JSON as programs really write it."""

import re
from itertools import islice

MAX_CONTAINERS = 1_000_000  # more than 20 MB of real events hold; each takes far more memory than text

# An escaped backslash or a whole pair is the first group, and is kept.
_HALF_PAIR = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.I)
# A string that is never closed ends with its line, so that it spoils no other line of JSON.
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"?'
_UP_TO_A_CONTAINER = re.compile(rb'(?:[^"{[]++|%b)*+[{[]?' % _STRING)
_UP_TO_A_NON_NUMBER = re.compile(
    rb'((?:[^"NI-]++|%b|N(?!aN)|I(?!nfinity)|-(?!Infinity))*+)(NaN|-?Infinity)?' % _STRING,
)


def mend(text: bytes) -> bytes:
    """Makes strict JSON of what Python and JavaScript write by default.

    Python's `NaN`, `Infinity` and `-Infinity` become `null`. Half a surrogate pair, which JavaScript leaves when it
    cuts a string short, becomes `?`.
    """
    if b"\\" in text and (b"\\ud" in text or b"\\uD" in text):  # one byte is far quicker to look for
        text = _HALF_PAIR.sub(lambda found: found[1] or b"?", text)
    if b"NaN" in text or b"Infinity" in text:
        mended = bytearray()
        for found in _UP_TO_A_NON_NUMBER.finditer(text):
            mended += found[1] + b"null" if found[2] else found[1]
        text = bytes(mended)
    return text


def has_too_many_containers(text: bytes) -> bool:
    """Whether it holds over `MAX_CONTAINERS` objects and arrays. Brackets inside strings are only text."""
    if len(text) <= MAX_CONTAINERS or text.count(b"{") + text.count(b"[") <= MAX_CONTAINERS:
        return False
    # Two more matches follow the last container: the rest of the text, and the empty one at its end.
    return next(islice(_UP_TO_A_CONTAINER.finditer(text), MAX_CONTAINERS + 2, None), None) is not None
