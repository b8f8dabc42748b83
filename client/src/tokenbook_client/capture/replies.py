"""Recognises a model's reply when it comes back in a later call's history, whatever its format and framing."""

import hashlib
import json
import re
from base64 import b64decode
from typing import Any, NamedTuple

from .events import UNIQUE_ID_LENGTH
from .readers import Decode, parse

MAX_KEPT_BYTES = 256 * 1024
TEXT_COMPARED = 400  # characters
UNIQUE_TEXT_LENGTH = 100

_STRING = rb'\s*"([^"\\]*(?:\\.[^"\\]*)*)"'
_TEXT = re.compile(rb'"(?:text|content)":' + _STRING)
# A Responses stream sends its text in these, and then four more times in full.
_RESPONSES_DELTA = re.compile(rb'"response\.output_text\.delta"[^\n]*?"delta":' + _STRING)
_TOOL_CALL_ID = re.compile(rb'"(?:id|call_id|toolUseId)":\s*"((?:call|toolu|tooluse)_[\w-]+)"')
_BEDROCK_CHUNK = re.compile(rb'\{"bytes":\s*"((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)"')


class Signs(NamedTuple):
    """Hashes of the start of a reply's text, without its white space, and of its first tool call's id."""

    hashes: tuple[bytes, ...]
    unique: tuple[bytes, ...]  # those that are too long for another conversation to have by chance

    def match(self, other: "Signs") -> bool:
        return any(sign in other.hashes for sign in self.hashes)


class ReplyStart:
    """Keeps the start of a response's decoded bytes, until the call's event is made."""

    def __init__(self) -> None:
        self.data = bytearray()

    def keeping(self, decode: Decode) -> Decode:
        def decoded(data: bytes) -> bytes:
            plain = decode(data)
            self.data += plain[: MAX_KEPT_BYTES - len(self.data)]
            return plain

        return decoded

    def signs(self) -> Signs:
        data = bytes(self.data)
        return _signs(b"".join(map(b64decode, _BEDROCK_CHUNK.findall(data))) or data)


def signs_of_messages(messages: list[Any]) -> Signs:
    return _signs(json.dumps(messages).encode())


def _signs(data: bytes) -> Signs:
    pieces = _RESPONSES_DELTA.findall(data) or _TEXT.findall(data)
    text = "".join((parse(b'"%s"' % b"".join(pieces)) or "").split())[:TEXT_COMPARED]
    tool_call = _TOOL_CALL_ID.search(data)
    is_unique = {}
    if text:
        is_unique[_hash(text.encode(errors="replace"))] = len(text) >= UNIQUE_TEXT_LENGTH
    if tool_call:
        is_unique[_hash(tool_call[1])] = len(tool_call[1]) >= UNIQUE_ID_LENGTH
    return Signs(tuple(is_unique), tuple(sign for sign, unique in is_unique.items() if unique))


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:8]
