"""Picks values out of JSON whose shape cannot be trusted."""

from typing import Any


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
