"""Splits an open month's postings by a dimension, in DuckDB.

An adjustment is split as it is worked out: each group's part of what is owed, less its part of what was charged.
Each project's lines are then rounded to that project's cents, so that the projects' statements add up to the whole.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from django.db.models import Q

from dashboard.statements import cents, files, usage
from dashboard.statements.owed import WEIGHTS
from dashboard.statements.postings import Statement
from dashboard.statements.usage import month_number
from ingest.columns import duck
from ingest.models import Posting, StatementFile
from ingest.models.statements import STATED_MEASURES

MONEY = ("usage", "invoice_share", "adjustment")
EXACT = tuple(f"exact_{name}" for name in MONEY)
_ACCOUNT = {"origin": "INTEGER", "project": "BIGINT", "biller": "VARCHAR"}
_KEYS = ", ".join(_ACCOUNT)


class Split:
    """Makes tables in the cursor. `measures` are the sums of requests that each line should have."""

    def __init__(
        self, cursor: duck.Cursor, folder: Path, statement: Statement, dimension: str, measures: Sequence[str]
    ) -> None:
        self.cursor, self.folder, self.statement, self.dimension = cursor, folder, statement, dimension
        self.measures = measures
        self.drafts = [draft for draft in statement.drafts if not draft.posting.is_unused_invoice]
        # By model, each provider is rounded apart, so that its rows in FOCUS add up to its invoice.
        self.by_provider = dimension == "model"
        self.parts = " UNION ALL BY NAME ".join([self._owed(), *self._taken_back()]) if self.drafts else ""

    def postings(self) -> str:
        """Each posting's exact amount by value."""
        amount = " + ".join(f"coalesce(sum({name}), 0)" for name in EXACT)
        return f"""SELECT origin, project, biller, value, ({amount})::BIGINT AS exact_amount
            FROM ({self.parts}) GROUP BY ALL HAVING exact_amount <> 0"""

    def lines(self) -> str:
        """Rows of project, biller and value, with the measures, `MONEY` and `EXACT`."""
        totals: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
        for posting, *_ in self.drafts:
            key = posting.project_pk, posting.provider if self.by_provider else ""
            totals[key].update({name: getattr(posting, name) for name in MONEY})
        types = {"project": "BIGINT", "biller": "VARCHAR"} | {f"total_{name}": "BIGINT" for name in MONEY}
        parts = [(part, *key, *(total[name] for name in MONEY)) for part, (key, total) in enumerate(totals.items())]
        self._table("totals", {"part": "INTEGER"} | types, parts)

        sums = ", ".join(f"coalesce(sum({name}), 0)::BIGINT AS {name}" for name in (*self.measures, *EXACT))
        biller = "biller" if self.by_provider else "''"
        groups = f"SELECT project, {biller} AS biller, value, {sums} FROM ({self.parts}) GROUP BY ALL"
        self.cursor.run(f"CREATE TEMP TABLE unrounded AS FROM ({groups}) JOIN totals USING (project, biller)")
        rows = "FROM unrounded"
        for name in MONEY:
            rows = self._rounded(rows, name)
        columns = ", ".join(("project", "biller", "value", *self.measures, *MONEY, *EXACT))
        is_shown = " OR ".join(f"{name} <> 0" for name in ("requests", *MONEY))
        return f"SELECT {columns} FROM ({rows}) WHERE {is_shown}"

    def _rounded(self, rows: str, name: str) -> str:
        has_any = any(getattr(posting, name) or getattr(posting, f"exact_{name}") for posting, *_ in self.drafts)
        if not has_any and not (name == "adjustment" and any(draft.posting.reasons for draft in self.drafts)):
            return f"SELECT *, 0::BIGINT AS {name} FROM ({rows})"
        exact = f"exact_{name}"
        takes_part = f"{exact} <> 0"
        if name == "invoice_share":  # it makes up for how the usage was rounded, so that their sum is right
            exact = f"CASE WHEN {takes_part} THEN {exact} + exact_usage - usage * {cents.CENT} ELSE 0 END"
        return cents.apportion_rows(self.cursor, rows, name, exact, takes_part)

    def _owed(self) -> str:
        """The groups' parts of what is owed. By day, an adjustment has none: it is for no day of this month."""
        month = self.statement.month
        drafts = [draft for draft in self.drafts if self.dimension != "day" or draft.posting.origin == month]
        spread_by = {debt.spread_by for _, debt, _ in drafts if debt.exact_invoice_share}
        wanted = {"requests", "spend", *self.measures}.union(*(WEIGHTS[name] for name in spread_by))
        origins = sorted({posting.origin for posting, *_ in drafts}) or [month]
        projects = {posting.project_pk for posting, *_ in drafts}
        names = [name for name in STATED_MEASURES if name in wanted]
        usage.fill_groups(self.cursor, self.statement.calendar, origins, projects, self.dimension, names)

        types = _ACCOUNT | {"spread_by": "VARCHAR", "share": "BIGINT", "weight": "BIGINT"}
        terms = [
            (*_account(posting), debt.spread_by, debt.exact_invoice_share, debt.weight(debt.spread_by))
            for posting, debt, _ in drafts
        ]
        self._table("terms", types, terms)
        share = "0"
        if spread_by:
            weights = " ".join(f"WHEN '{name}' THEN {' + '.join(WEIGHTS[name])}" for name in sorted(spread_by))
            share = f"coalesce((share::HUGEINT * CASE spread_by {weights} END // nullif(weight, 0))::BIGINT, 0)"
        is_own = f"origin = {month_number(month)}"
        own = {name: name for name in self.measures} | {"exact_usage": "spend", "exact_invoice_share": share}
        columns = [f"CASE WHEN {is_own} THEN {amount} END AS {name}" for name, amount in own.items()]
        columns.append(f"CASE WHEN NOT {is_own} THEN spend + {share} END AS exact_adjustment")
        return f"SELECT origin, project, biller, value, {', '.join(columns)} FROM groups JOIN terms USING ({_KEYS})"

    def _taken_back(self) -> Iterable[str]:
        """The groups' parts of what was charged. What no file splits goes to the line with no value."""
        adjusted = [draft for draft in self.drafts if draft.posting.reasons]
        if not adjusted:
            return
        projects: dict[date, set[int]] = defaultdict(set)
        for draft in adjusted:
            for paid in draft.earlier:
                projects[paid.month].add(paid.project_pk)
        wanted = Q(pk__in=())
        for month, pks in projects.items():
            wanted |= Q(month=month, project_pk__in=pks)
        stored = StatementFile.objects.filter(wanted, dimension=self.dimension, kind=StatementFile.Kind.POSTINGS)
        with_file = set(stored.values_list("month", "project_pk"))

        rows = []
        for posting, _, earlier in adjusted:
            unsplit = -sum(paid.exact_amount for paid in earlier if (paid.month, paid.project_pk) not in with_file)
            rows.append((*_account(posting), posting.exact_adjustment if self.dimension == "day" else unsplit))
        self._table("adjusted", _ACCOUNT | {"exact_adjustment": "BIGINT"}, rows)
        yield "SELECT * FROM adjusted"
        if charged := files.read(stored, self.folder):
            yield f"""SELECT origin, project, biller, value, -exact_amount AS exact_adjustment
                FROM ({charged}) SEMI JOIN adjusted USING ({_KEYS})"""

    def _table(self, name: str, types: Mapping[str, str], rows: Sequence[Sequence[Any]]) -> None:
        columns = {column: (kind, values) for (column, kind), *values in zip(types.items(), *rows, strict=True)}
        statement, parameters = duck.table_of(name, columns)
        self.cursor.run(f"CREATE TEMP TABLE {name} AS {statement}", parameters)


def _account(posting: Posting) -> tuple[int, int, str]:
    return month_number(posting.origin), posting.project_pk, posting.provider
