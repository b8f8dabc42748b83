"""Picks values out of JSON whose shape cannot be trusted."""

import re
from typing import Any

is_numeral = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?").fullmatch


def dicts(value: object) -> list[dict[str, Any]]:
    """The objects in a list: `[{"a": 1}, 2]` gives `[{"a": 1}]`. What is not a list has none."""
    if not isinstance(value, list):
        return []
    return [entry for entry in value if isinstance(entry, dict)]


def first_of(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    """The value of the first of these fields that is not missing, empty or 0, or else None."""
    for name in names:
        if value := fields.get(name):
            return value
    return None


def is_nonzero_number(value: object) -> bool:
    """True for `7`, `0.5` and `"7"`, and not for `True`."""
    if isinstance(value, str):
        return bool(is_numeral(value) and float(value))
    return type(value) in (int, float) and value != 0


def as_object(value: object) -> dict[str, Any]:
    """The value if it is an object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}
