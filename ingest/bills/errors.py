"""The two ways in which reading a bill fails: one row is left out, or the whole file is."""

from collections.abc import Sequence

from ingest.bills.messages import Code, Message, message, paragraph


class RowError(Exception):
    """One row cannot be read. It is reported by its line, and the others are imported."""

    def __init__(self, code: Code, **parameters: str | int) -> None:
        super().__init__(code)
        self.message = message(code, **parameters)


class BillError(Exception):
    """Nothing was imported.

    `setting` names the field of `Settings` that would settle it, and `choices` are the columns, sheets or words to
    choose from. `problems` are bad rows that help to explain it.
    """

    def __init__(
        self,
        code: Code,
        *,
        setting: str = "",
        choices: Sequence[str] = (),
        problems: Sequence[Message] = (),
        **parameters: str | int,
    ) -> None:
        super().__init__(code)
        self.message = message(code, **parameters)
        self.setting, self.choices, self.problems = setting, choices, problems

    def __str__(self) -> str:
        return paragraph([self.message, *self.problems])
