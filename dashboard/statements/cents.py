"""Rounds exact amounts to whole cents that still add up."""

from collections.abc import Sequence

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


def apportioned_in_sql(rows: str, name: str, exact: str, takes_part: str, total: str, among: str, ties: str) -> str:
    """As `apportion`, for more rows than belong in memory: DuckDB's statement that adds the column `name` to `rows`.

    The rows that agree in the columns `among` share their `total`, and the columns `ties` order equal remainders.
    """
    remainder = _modulo(f"({exact})", str(CENT))
    split = f"""SELECT *, {takes_part} AS takes_part, {remainder} AS remainder,
        (({exact}) - remainder) // {CENT} AS rounded FROM ({rows})"""
    ranked = f"""SELECT *, row_number() OVER ranking AS place, {total} - sum(rounded) OVER everyone AS spare,
            coalesce(nullif(sum(takes_part::INTEGER) OVER everyone, 0), count(*) OVER everyone) AS takers
        FROM ({split})
        WINDOW ranking AS (PARTITION BY {among} ORDER BY takes_part DESC, remainder DESC, {ties}),
            everyone AS (ranking ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"""
    odd = _modulo("spare", "takers")
    extra = f"CASE WHEN place <= takers THEN (spare - {odd}) // takers + (place <= {odd})::INTEGER ELSE 0 END"
    return f"""SELECT * EXCLUDE (takes_part, remainder, rounded, place, spare, takers),
        (rounded + {extra})::BIGINT AS {name} FROM ({ranked})"""


def _modulo(number: str, divisor: str) -> str:
    """Never negative, as in Python."""
    return f"(({number} % {divisor} + {divisor}) % {divisor})"


def text(cents: int) -> str:
    """Such as `12.30`."""
    whole, fraction = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}{whole}.{fraction:02}"
