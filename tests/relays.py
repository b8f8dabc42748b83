"""Invented logs of relays, and the user's own records of the same calls."""

import json
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal

START, MONTH, MODEL = 1797336000, "2026-12", "claude-sonnet-4-6"  # $3, $0.30 read, $3.75 or $6 written, $15
PRIVATE = "swordfish"


def relay_id(n):
    return f"20261215{n:031}"


def at(n):
    return START + 30 * n


def row(n, *, plain=10, read=40_000, write=3000, hour=0, output=500, start=None, changes=(), **terms):
    """A row of new-api's log, whose quota follows from its own ratios."""
    other = {
        "claude": True,
        "model_price": -1,
        "model_ratio": 1.5,
        "group_ratio": 0.5,
        "completion_ratio": 5,
        "cache_tokens": read,
        "cache_ratio": 0.1,
        "cache_creation_tokens": write,
        "cache_creation_ratio": 1.25,
    }
    if hour:
        other |= {"cache_creation_tokens_1h": hour, "cache_creation_ratio_1h": 2}
    other |= terms
    ratio = {name: Decimal(str(value)) for name, value in other.items() if "_ratio" in name}
    weighted = plain + read * ratio["cache_ratio"] + output * ratio["completion_ratio"]
    weighted += (write - hour) * ratio["cache_creation_ratio"] + hour * 2
    return {
        "type": 2,
        "created_at": (start or at(n)) + 9,
        "use_time": 9,
        "model_name": MODEL,
        "token_name": PRIVATE,
        "username": PRIVATE,
        "content": PRIVATE,
        "ip": "203.0.113.7",
        "quota": int((weighted * ratio["model_ratio"] * ratio["group_ratio"]).to_integral_value(ROUND_HALF_UP)),
        "prompt_tokens": plain,
        "completion_tokens": output,
        "request_id": relay_id(n),
        "other": json.dumps(other),
    } | dict(changes)


def page(*rows):
    return {"success": True, "message": "", "data": {"page": 1, "total": len(rows), "items": list(rows)}}


def usage(plain=10, read=40_000, write=3000, output=500, **more):
    counts = {"input_tokens": plain, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return counts | {"output_tokens": output} | more


def line(n, *, start=None, stop_reason="end_turn", **counts):
    """A line of a Claude Code transcript, which shares no id with the log."""
    when = datetime.fromtimestamp((start or at(n)) + 6, UTC).isoformat()
    message = {"id": f"msg_01{n:022}", "model": MODEL, "stop_reason": stop_reason, "usage": usage(**counts)}
    return {"type": "assistant", "sessionId": "cc", "timestamp": when, "message": message}


def event(n, **fields):
    """The client's report, with the relay's id from the response's header."""
    own = {"request_id": f"own-{n}", "upstream_request_id": relay_id(n), "provider": "relay.example.com"}
    return own | {"model": MODEL, "timestamp": at(n), "latency_ms": 9000, "usage": usage()} | fields
