"""Translates a statement from DuckDB's SQL to ClickHouse's, so that every query is written once.

The two resolve a name differently where a column and an alias share it. So sqlglot first ties every column to its
table, by DuckDB's rules. `$copy` and each `$parameter` stay as they are.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, combinations, product

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from ingest.columns import files
from ingest.columns.stores.clickhouse import expressions

# Without these, ClickHouse gives zeros and empty text where SQL gives NULL. The rest only pin its usual behaviour.
SETTINGS = {
    "join_use_nulls": 1,
    "group_by_use_nulls": 1,
    "enable_positional_arguments": 0,
    "use_variant_as_common_type": 0,
    "prefer_column_name_to_alias": 0,
    "transform_null_in": 0,
}
_COPY = "the_copy"


@lru_cache(512)
def translated(statement: str, tags: tuple[str, ...]) -> str:
    tree = sqlglot.parse_one(statement.replace("$copy", _COPY), read="duckdb")
    columns = MappingSchema({_COPY: _columns_read(tree, tags)}, dialect="duckdb")
    tree = qualify(tree, dialect="duckdb", schema=columns)
    for union in reversed(list(tree.find_all(exp.Union))):
        _match_by_name(union)
    for select in tree.find_all(exp.Select):
        _list_groups(select)
        _list_grouping_sets(select)
    tree = annotate_types(tree, columns, dialect="duckdb")
    for select in list(tree.find_all(exp.Select)):
        _rename_repeats(select)
        _unnest_side_by_side(select)
    for join in tree.find_all(exp.Join):
        if join.kind in ("SEMI", "ANTI"):
            join.set("side", "LEFT")
    for table in tree.find_all(exp.Table):
        if table.name == _COPY:
            table.set("this", exp.Var(this="$copy"))
    for cte in tree.find_all(exp.CTE):
        cte.set("materialized", None)
    expressions.rewrite(tree)
    return expressions.sql(tree)


def _columns_read(tree: exp.Expr, tags: tuple[str, ...]) -> dict[str, str]:
    """With their types. Each `*` is spelled out, which is slow with forty columns. The id keeps the rows distinct."""
    types = files.column_types(tags)
    named = {"id", *(name.name.lower() for name in tree.find_all(exp.Identifier))}
    return types if tree.is_star else {name: kind for name, kind in types.items() if name in named}


def _match_by_name(union: exp.Union) -> None:
    """UNION BY NAME becomes a plain one, whose sides have the same columns in the same order."""
    if not union.args.get("by_name"):
        return
    names = list(dict.fromkeys([*union.left.named_selects, *union.right.named_selects]))
    for side in ("this", "expression"):
        rows = union.args[side]
        own = set(rows.named_selects)
        columns = [exp.column(name, "side", quoted=True) if name in own else exp.null() for name in names]
        aliased = [column.as_(name, quoted=True) for column, name in zip(columns, names, strict=True)]
        union.set(side, exp.select(*aliased).from_(rows.subquery("side", copy=False), copy=False))
    union.set("by_name", None)


def _list_groups(select: exp.Select) -> None:
    """In place of GROUP BY ALL."""
    group = select.args.get("group")
    if group and group.args.get("all"):
        keys = [column.unalias().copy() for column in select.selects if _is_key(column)]
        select.set("group", exp.Group(expressions=keys) if keys else None)


def _is_key(column: exp.Expr) -> bool:
    return bool(column.find(exp.Column)) and not column.find(exp.AggFunc, exp.Window)


def _list_grouping_sets(select: exp.Select) -> None:
    """In place of CUBE and ROLLUP, which ClickHouse allows no other key beside."""
    group = select.args.get("group")
    terms = list(group.iter_expressions()) if group else []
    if any(isinstance(term, exp.Cube | exp.Rollup) for term in terms):
        choices = product(*map(_sets_of, terms))
        sets = [exp.Tuple(expressions=[key.copy() for key in chain(*choice)]) for choice in choices]
        select.set("group", exp.Group(expressions=[exp.GroupingSets(expressions=sets)]))


def _sets_of(term: exp.Expr) -> list[Sequence[exp.Expr]]:
    keys = term.expressions
    if isinstance(term, exp.Cube):
        return [some for size in range(len(keys) + 1) for some in combinations(keys, size)]
    if isinstance(term, exp.Rollup):
        return [keys[:size] for size in range(len(keys) + 1)]
    return [[term]]


def _rename_repeats(select: exp.Select) -> None:
    """As in SELECT a.id, b.id."""
    seen = set()
    for position, column in enumerate(select.selects):
        if column.alias in seen:
            column.set("alias", exp.to_identifier(f"repeat_{position}"))
        seen.add(column.alias)


def _unnest_side_by_side(select: exp.Select) -> None:
    """As DuckDB does with several lists in one SELECT. They must be equally long."""
    calls = [call for call in select.find_all(exp.Explode) if call.parent_select is select]
    lists = []
    for position, call in enumerate(calls):
        name = f"unnested_{position}"
        lists.append(call.this.as_(name))
        call.replace(exp.Var(this=name))
    if lists:
        if not select.args.get("from_"):
            select.from_("system.one", copy=False)
        select.append("joins", exp.Join(this=lists[0], expressions=lists[1:], kind="ARRAY"))
