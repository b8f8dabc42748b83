"""Recognises a model's reply when it comes back in a later call's history, whatever its format and framing."""

import hashlib
import json
import re
from base64 import b64decode
from typing import Any

from .readers import Decode, parse

MAX_KEPT_BYTES = 256 * 1024
TEXT_COMPARED = 200  # characters

_STRING = rb'\s*"([^"\\]*(?:\\.[^"\\]*)*)"'
_TEXT = re.compile(rb'"(?:text|content)":' + _STRING)
# A Responses stream sends its text in these, and then four more times in full.
_RESPONSES_DELTA = re.compile(rb'"response\.output_text\.delta"[^\n]*?"delta":' + _STRING)
_TOOL_CALL_ID = re.compile(rb'"(?:id|call_id|toolUseId)":\s*"((?:call|toolu|tooluse)_[\w-]+)"')
_BEDROCK_CHUNK = re.compile(rb'\{"bytes":\s*"((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)"')

Signs = frozenset[bytes]  # two replies are the same one if they share any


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
    """Hashes of the start of the text without its white space, and of the first tool call's id."""
    pieces = _RESPONSES_DELTA.findall(data) or _TEXT.findall(data)
    text = "".join((parse(b'"%s"' % b"".join(pieces)) or "").split())[:TEXT_COMPARED]
    tool_call = _TOOL_CALL_ID.search(data)
    found = (text.encode(errors="replace"), tool_call and tool_call[1])
    return frozenset(hashlib.sha256(sign).digest()[:8] for sign in found if sign)
