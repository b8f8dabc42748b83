"""Rounds exact amounts to whole cents that still add up."""

from collections.abc import Sequence

from ingest.columns import duck
from pricing.money import TICKS_PER_USD

CENT = TICKS_PER_USD // 100


def nearest(exact: int, unit: int = CENT) -> int:
    """Half goes away from zero, so that a refund undoes its charge."""
    size = (abs(exact) * 2 + unit) // (unit * 2)
    return -size if exact < 0 else size


def apportion(total: int, exact: Sequence[int], unit: int = CENT) -> list[int]:
    """Whole units that add up to `total`. Each amount is rounded down, and the largest remainders get what is left.

    A zero stays zero unless all are. Ties go to the earlier amount, so give them in an order of their own.
    """
    rounded = [amount // unit for amount in exact]
    takers = [position for position, amount in enumerate(exact) if amount] or list(range(len(exact)))
    if takers:
        each, spare = divmod(total - sum(rounded), len(takers))
        for place, position in enumerate(sorted(takers, key=lambda taker: -(exact[taker] % unit))):
            rounded[position] += each + (place < spare)
    return rounded


def apportion_rows(cursor: duck.Cursor, rows: str, name: str, exact: str, takes_part: str) -> str:
    """As `apportion`, for more rows than belong in Python. Returns the statement for `rows` with the column `name`.

    The rows of one `part` share its `total_NAME`, and `value` orders their ties. Ranking every row would be slow,
    so this only finds the last one to get a spare cent.
    """
    remainder = _modulo(f"({exact})", str(CENT))
    split = f"""SELECT *, (({exact}) - {remainder}) // {CENT} AS rounded,
        CASE WHEN {takes_part} THEN {remainder} ELSE -1 END::INTEGER AS claim FROM ({rows})"""
    cursor.run(f"""CREATE TEMP TABLE cutoffs_{name} AS
        WITH sums AS (
            SELECT part, (any_value(total_{name}) - sum(rounded))::BIGINT AS spare, max(claim) < 0 AS all_take_part,
                CASE WHEN all_take_part THEN count(*) ELSE count(*) FILTER (claim >= 0) END AS takers,
                list_reverse_sort(list(claim)) AS claims
            FROM ({split}) GROUP BY part),
        cutoffs AS MATERIALIZED (
            SELECT part, all_take_part, {_modulo("spare", "takers")} AS odd, (spare - odd) // takers AS for_each,
                claims[odd] AS last_claim, odd - list_position(claims, last_claim) + 1 AS tied_winners
            FROM sums),
        ties AS (
            SELECT part, value AS last_value FROM ({split}) JOIN cutoffs USING (part) WHERE claim = last_claim
            QUALIFY row_number() OVER (PARTITION BY part ORDER BY value NULLS LAST) = tied_winners)
        SELECT part, all_take_part, for_each, last_claim, last_value FROM cutoffs LEFT JOIN ties USING (part)""")
    wins = "claim > last_claim OR claim = last_claim AND (last_value IS NULL OR value <= last_value)"
    extra = f"CASE WHEN claim >= 0 OR all_take_part THEN for_each + coalesce({wins}, false)::INTEGER ELSE 0 END"
    return f"""SELECT * EXCLUDE (rounded, claim, all_take_part, for_each, last_claim, last_value),
        (rounded + {extra})::BIGINT AS {name} FROM ({split}) JOIN cutoffs_{name} USING (part)"""


def _modulo(number: str, divisor: str) -> str:
    """Never negative, as in Python."""
    return f"(({number} % {divisor} + {divisor}) % {divisor})"


def text(cents: int) -> str:
    """Such as `12.30`."""
    whole, fraction = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}{whole}.{fraction:02}"
