"""ClickHouse's way to say each of DuckDB's functions and operators, with the same answer.

sqlglot would translate many more by name, but a function of the same name often differs in its NULLs, its rounding or
its overflow. So one that is not listed here is refused. Add it, with a case in tests/clickhouse/test_dialect.py.
"""

from collections.abc import Callable
from typing import Any

from msgspec import json
from sqlglot import exp

TYPES = {
    "BOOLEAN": "Bool",
    "INT": "Int32",
    "BIGINT": "Int64",
    "UBIGINT": "UInt64",
    "HUGEINT": "Int128",
    "INT128": "Int128",
    "DOUBLE": "Float64",
    "DATE": "Date32",
    "VARCHAR": "String",
    "TEXT": "String",
}
_ALIKE = (
    *(exp.And, exp.Or, exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Least, exp.Greatest),
    *(exp.Abs, exp.Floor, exp.Ceil, exp.Sqrt, exp.Array, exp.Rank, exp.DenseRank, exp.RowNumber),
)
_COUNTING = (exp.Count, exp.ApproxDistinct, exp.Rank, exp.DenseRank, exp.RowNumber)
_HASH_OF_NULL = 13787848793156543929  # any number would do


class Untranslatable(Exception):
    pass


def rewrite(tree: exp.Expr) -> None:
    """From the leaves up, each node that needs it is replaced by ClickHouse's text."""
    is_unsigned = {id(_whole_call(node)) for node in tree.find_all(*_COUNTING)}
    is_boolean = {id(node) for node in tree.walk() if _is_boolean_value(node)}
    for node in reversed(list(tree.dfs())):
        text = _translated(node)
        if id(node) in is_unsigned:  # ClickHouse's counts have no common type with its signed numbers
            text = f"toInt64({text or sql(node)})"
        if id(node) in is_boolean:  # and its comparisons give 0 or 1
            text = f"toBool({text or sql(node)})"
        if text:
            replacement = exp.Var(this=text)
            replacement.type = node.type
            node.replace(replacement)


def sql(node: exp.Expr) -> str:
    return node.sql("clickhouse", copy=False, comments=False)


def _translated(node: exp.Expr) -> str | None:
    name = node.name.lower() if isinstance(node, exp.Anonymous) else type(node)
    if rule := _RULES.get(name):
        return rule(node)
    if isinstance(node, exp.Func) and not isinstance(node, _ALIKE):
        raise Untranslatable(f"{node.sql('duckdb')} has no translation for ClickHouse")
    return None


def _whole_call(node: exp.Expr) -> exp.Expr:
    """With its FILTER and OVER."""
    while isinstance(node.parent, exp.Filter | exp.Window) and node.arg_key == "this":
        node = node.parent
    return node


def _is_boolean_value(node: exp.Expr) -> bool:
    """As opposed to a condition, which ClickHouse must find bare to choose a join or an index."""
    while isinstance(node.parent, exp.Paren) and isinstance(node.parent.parent, exp.Paren):
        node = node.parent
    user = node.parent.parent if isinstance(node.parent, exp.Paren) else node.parent
    takes_condition = exp.Where | exp.Having | exp.Qualify | exp.Join | exp.Connector | exp.Not | exp.Paren
    return isinstance(node, exp.Predicate | exp.Connector | exp.Not) and not isinstance(user, takes_condition)


def _like(template: str) -> Callable[[exp.Expr], str]:
    """{0} is the first argument, or the left side, and {1} the second."""
    return lambda node: template.format(*(sql(part) for part in (node.this, node.expression) if part))


def _aggregate(node: exp.Expr, name: str, *arguments: str, parameter: str = "") -> str:
    """A FILTER becomes the combinator -If."""
    if isinstance(node.parent, exp.Filter):
        name, arguments = f"{name}If", (*arguments, f"ifNull({sql(node.parent.expression.this)}, false)")
    return f"{name}{parameter and f'({parameter})'}({', '.join(arguments)})"


def _over_values(name: str) -> Callable[[exp.Expr], str]:
    return lambda node: _aggregate(node, name, _value(node))


def _value(node: exp.Expr) -> str:
    if isinstance(node.this, exp.Distinct | exp.Order) or node.args.get("expressions"):
        raise Untranslatable(f"{node.key} takes one plain value on ClickHouse")
    return sql(node.this)


def _count(node: exp.Count) -> str:
    if isinstance(node.this, exp.Distinct):
        return _aggregate(node, "uniqExact", *map(sql, node.this.expressions))
    return _aggregate(node, "count", "1" if node.this is None or node.this.is_star else sql(node.this))


def _sum(node: exp.Sum) -> str:
    """A sum of 64-bit numbers would wrap around."""
    return _aggregate(node, "sumOrNull", _value(node) if _is_float(node) else f"toInt128({_value(node)})")


def _arithmetic(name: str) -> Callable[[exp.Expr], str | None]:
    """ClickHouse will not mix a float with a 128-bit number, such as a sum."""
    in_floats = _like(name + "(toFloat64({0}), toFloat64({1}))")
    return lambda node: in_floats(node) if _is_float(node) else None


def _is_float(node: exp.Expr) -> bool:
    return bool(node.type and node.type.is_type(*exp.DataType.FLOAT_TYPES))


def _list(node: exp.ArrayAgg) -> str:
    """The tuples keep the NULLs. The list of no rows is empty, where DuckDB's is NULL."""
    return f"arrayMap(item -> item.1, {_aggregate(node, 'groupArray', f'tuple({_value(node)})')})"


def _quantile(node: exp.PercentileDisc) -> str:
    """The weighted kind takes the value at ceil(level * count), as DuckDB does. Just under the level, no product that
    should be whole is rounded up past it."""
    is_list = isinstance(node.expression, exp.Array)
    levels = node.expression.expressions if is_list else [node.expression]
    just_under = ", ".join(repr(max(float(level.name) - 1e-13, 0)) for level in levels)
    if is_list:
        each = (f"toNullable({sql(node.this)})", "1")
        calls = (_aggregate(node, "quantileExactWeighted", *each, parameter=one) for one in just_under.split(", "))
        return f"[{', '.join(calls)}]"
    return _aggregate(node, "quantileExactWeighted", f"toNullable({sql(node.this)})", "1", parameter=just_under)


def _min_by(node: exp.ArgMin) -> str:
    value, order = sql(node.this), sql(node.expression)
    if count := node.args.get("count"):
        least = _aggregate(node, "groupArraySorted", f"({order}, {value})", parameter=sql(count))
        return f"arrayMap(item -> item.2, {least})"
    return _aggregate(node, "argMinOrNull", value, order)


def _max_by(node: exp.ArgMax) -> str:
    if node.args.get("count"):
        raise Untranslatable("max_by with a count has no translation for ClickHouse")
    return _aggregate(node, "argMaxOrNull", sql(node.this), sql(node.expression))


def _hash(node: exp.Anonymous) -> str:
    """Its values are not DuckDB's, so only compare it with itself."""
    parts = (f"ifNull(cityHash64({sql(part)}), {_HASH_OF_NULL})" for part in node.expressions)
    return f"cityHash64({', '.join(parts)})"


def _cast(node: exp.Cast) -> str:
    """A float is rounded, and a number that does not fit is an error. CAST would cut the one and wrap the other."""
    value, kind = sql(node.this), _type_named(node.to.this.name)
    if "Int" not in kind:
        return f"CAST({value}, 'Nullable({kind})')"
    return f"accurateCast({f'round({value})' if _is_float(node.this) else value}, 'Nullable({kind})')"


def _from_json(node: exp.FromJson) -> str:
    """Of an array. It is read as text first, since a number may be quoted."""
    text, structure = node.this, node.expression
    (kind,) = json.decode(structure.name)
    return f"CAST(JSONExtract({sql(text)}, 'Array(Nullable(String))'), 'Array(Nullable({_type_named(kind)}))')"


def _type_named(name: str) -> str:
    if name not in TYPES:
        raise Untranslatable(f"The type {name} has no translation for ClickHouse")
    return TYPES[name]


def _first_day(node: exp.Expr) -> str:
    position = {"WEEK": "toDayOfWeek", "MONTH": "toDayOfMonth", "YEAR": "toDayOfYear"}.get(node.text("unit").upper())
    if not position:
        raise Untranslatable(f"date_trunc to {node.text('unit')} has no translation for ClickHouse")
    return f"subtractDays({sql(node.this)}, {position}({sql(node.this)}) - 1)"


def _is(node: exp.Is) -> str | None:
    if not isinstance(node.expression, exp.Boolean):
        return None
    test = f"ifNull(({sql(node.this)}) = {sql(node.expression)}, false)"
    return f"(NOT {test})" if node.args.get("negate") else test


def _in(node: exp.In) -> str | None:
    """With a NULL in the list, a value that is not found is unknown."""
    return f"nullIf({sql(node)}, false)" if exp.null() in node.expressions else None


def _call(name: str) -> Callable[[exp.Expr], str]:
    return lambda node: f"{name}({', '.join(map(sql, node.expressions))})"


_RULES: dict[type[exp.Expr] | str, Callable[[Any], str | None]] = {
    exp.Count: _count,
    exp.Sum: _sum,
    exp.Min: _over_values("minOrNull"),
    exp.Max: _over_values("maxOrNull"),
    exp.First: _over_values("any"),
    exp.AnyValue: _over_values("any"),
    exp.LogicalOr: _over_values("maxOrNull"),
    exp.LogicalAnd: _over_values("minOrNull"),
    exp.ApproxDistinct: _over_values("uniq"),
    exp.ArrayAgg: _list,
    exp.PercentileDisc: _quantile,
    exp.ArgMin: _min_by,
    exp.ArgMax: _max_by,
    exp.Filter: _like("{0}"),
    exp.Grouping: _call("grouping"),
    exp.Add: _arithmetic("plus"),
    exp.Sub: _arithmetic("minus"),
    exp.Mul: _arithmetic("multiply"),
    exp.Div: _like("divide(toFloat64({0}), toFloat64({1}))"),
    exp.IntDiv: _like("intDiv({0}, nullIf({1}, 0))"),
    exp.BitwiseAnd: _like("bitAnd({0}, {1})"),
    exp.BitwiseOr: _like("bitOr({0}, {1})"),
    exp.BitwiseRightShift: _like("bitShiftRight({0}, {1})"),
    # DuckDB lowers each letter to one letter, whatever is beside it.
    exp.Lower: _like("lowerUTF8(replaceAll(replaceAll({0}, 'İ', 'i'), 'Σ', 'σ'))"),
    exp.Contains: _like("toBool(position({0}, {1}) > 0)"),
    exp.RegexpLike: _like("toBool(match({0}, {1}))"),
    exp.Cast: _cast,
    exp.DateTrunc: _first_day,
    exp.TimestampTrunc: _first_day,
    exp.Is: _is,
    exp.In: _in,
    exp.Placeholder: lambda node: f"${node.name}",
    exp.FromJson: _from_json,
    "hash": _hash,
    "row": _call("tuple"),
}
