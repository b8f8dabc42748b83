"""Gives a statement's parameters to ClickHouse, which binds them itself. No value is ever written into SQL."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from msgspec import json

from ingest.columns.duck import Parameters
from ingest.columns.stores.clickhouse.expressions import TYPES

_PARAMETER = re.compile(r"\$(\w+)")
_LONG_LIST = re.compile(r"\bIN \(((?:(?:\$\w+|-?\d+), ){8,}(?:\$\w+|-?\d+))\)")
_LARGE_BOUND = re.compile(r"(?<=[<>=] )\d{7,}\b(?![.e])")
_MOST_CHARACTERS = 30_000  # in one parameter, since a server takes no field of more than 128 KiB
_DUCKDB_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", date: "DATE"}


def generalized(statement: str, parameters: Parameters) -> tuple[str, Parameters]:
    """The same query in DuckDB's SQL, with its times as parameters, and each list as one parameter of JSON.

    It is then short, it has few parameters, and its translation serves the same question about another day.
    """
    general = dict(parameters)

    def as_json(values: Sequence[Any]) -> str:
        name = f"list_{len(general)}"
        general[name] = json.encode([value if value is None else str(value) for value in values]).decode()
        return f"""from_json(${name}, '["{_type_of(values)}"]')"""

    def typed(found: re.Match[str]) -> str:
        value = parameters.get(found[1])
        if isinstance(value, float):
            return f"{found[0]}::DOUBLE"
        return as_json(value) if isinstance(value, list | tuple) else found[0]

    def long_list(found: re.Match[str]) -> str:
        values = [parameters[item[1:]] if item.startswith("$") else int(item) for item in found[1].split(", ")]
        return f"IN (SELECT unnest({as_json(values)}))"

    bounds: dict[str, str] = {}

    def large_bound(found: re.Match[str]) -> str:
        name = bounds.setdefault(found[0], f"bound_{len(bounds)}")
        general[name] = int(found[0])
        return f"${name}"

    statement = _LONG_LIST.sub(long_list, statement)
    statement = _PARAMETER.sub(typed, statement)
    return _LARGE_BOUND.sub(large_bound, statement), general


def bound(statement: str, parameters: Parameters) -> tuple[str, Parameters]:
    """ClickHouse's statement with {name:Type} in place of each $name, and the values to send with it."""
    sent: Parameters = {}
    placeholders: dict[str, str] = {}

    def send(value: Any) -> str:
        name = f"p{len(sent)}"
        sent[name] = value
        return f"{{{name}:{TYPES[_type_of([value])]}}}"

    def placeholder(value: Any) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str) and len(value) > _MOST_CHARACTERS:
            parts = (value[start : start + _MOST_CHARACTERS] for start in range(0, len(value), _MOST_CHARACTERS))
            return f"concat({', '.join(map(send, parts))})"
        return send(value)

    for name in dict.fromkeys(_PARAMETER.findall(statement)):
        placeholders[name] = placeholder(parameters[name])
    return _PARAMETER.sub(lambda found: placeholders[found[1]], statement), sent


def _type_of(values: Sequence[Any]) -> str:
    """In DuckDB."""
    known = [value for value in values if value is not None]
    kind = _DUCKDB_TYPES.get(type(known[0]), "VARCHAR") if known else "VARCHAR"
    return "HUGEINT" if kind == "BIGINT" and max(map(abs, known)) >= 2**63 else kind
