"""Token counts in a log, which a relay or a script on the way may have written as `12.0` or `"12"`."""

from typing import Any

Counts = dict[str, int]


def whole_number(value: object) -> int | None:
    if type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:
        return int(value)
    return None


def counts_in(usage: dict[str, Any] | None) -> Counts:
    """Those at its top level."""
    numbers = ((name, whole_number(value)) for name, value in (usage or {}).items())
    return {name: number for name, number in numbers if number is not None}
