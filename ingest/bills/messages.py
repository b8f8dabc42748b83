"""What an import says about a bill, as codes and parameters. They become sentences only when they are shown.

`{"code": "no_cost", "line": 3}` is stored, and "Line 3: it has no cost." is shown. To say something new, add a `Code`.
Stored bills hold the codes and the parameters' names, so renaming either takes a migration.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from django.db.models import TextChoices
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

Message = dict[str, Any]


class Code(TextChoices):
    # How a file was read. These are stored in `Bill.notes`.
    PULLED = "pulled", _("Pulled from {api}'s cost API. Later pulls add to it and revise it.")
    SHEET = "sheet", _("Rows are from {sheet!r}.")
    ID_COLUMN = "id_column", _("Ids are from {column!r}.")
    DAY_COLUMN = "day_column", _("Days are from {column!r}.")
    COST_COLUMN = "cost_column", _("Costs are from {column!r}.")
    COST_COLUMNS = "cost_columns", _("Costs are from {column!r} plus {other_column!r}.")
    COST_PRODUCT = "cost_product", _("Costs are {column!r} times {other_column!r}.")
    IN_USD = "in_usd", _("Amounts are in USD.")
    TAKEN_AS_USD = "taken_as_usd", _("The file names no currency, so amounts are taken as USD.")
    CONVERTED = "converted", _("Amounts in {unit} are converted at {rate} USD each.")
    CONVERTED_UNNAMED = "converted_unnamed", _("Amounts are converted at {rate} USD for 1 unit.")
    UNREADABLE_TIMES = "unreadable_times", _("Some times are left out, since the date cannot be read.")
    AMBIGUOUS_TIMES = "ambiguous_times", _("Some times are left out, since {date} may have its day or its month first.")
    TIME_ZONE = "time_zone", _("Days are in {zone}.")
    REFUNDS = "refunds", _("Rows subtracted as refunds: {count:,}.")
    NO_CHARGE_ROWS = "no_charge_rows", _("Rows marked as included or free, and so counted as $0: {count:,}.")
    PAYMENTS = "payments", _("Rows left out as top-ups: {count:,}.")

    # What deserves a second look. These are stored in `Bill.notes` too, and listed in `WARNINGS`.
    REPEATED_ROWS = (
        "repeated_rows",
        _(
            "Rows that repeat an earlier one in every cell: {count:,}, for {amount} USD, the first on line "
            "{first_line}. They are counted, as the biller listed them. Check that you were not charged twice."
        ),
    )
    TOTAL_DIFFERS = "total_differs", _("The file gives its total as {stated} USD, but its rows come to {amount} USD.")
    DUPLICATE_ROWS = (  # only on bills that version 0.1.0 imported
        "duplicate_rows",
        _(
            "Rows left out as exact copies of earlier ones: {count:,}, the first on line {first_line}. "
            "Import the file again to count them."
        ),
    )

    # Why a row was left out. These are stored in `Bill.problems`, and shown after "Line 3:".
    BAD_QUOTING = "bad_quoting", _("a quotation mark is out of place, or a cell is too long.")
    BAD_QUOTING_TO = (
        "bad_quoting_to",
        _("a quotation mark is out of place, or a cell is too long, so lines {line} to {last_line} cannot be read."),
    )
    TOO_MANY_CELLS = "too_many_cells", _("it has {cells} cells, and the header has {columns}.")
    NO_ID = "no_id", _("it has no id.")
    NO_DATE = "no_date", _("it has no date.")
    NO_COST = "no_cost", _("it has no cost.")
    BAD_ID = "bad_id", _("its id is longer than {limit} characters, or holds a control character.")
    BAD_DATE = "bad_date", _("the date cannot be read.")
    BAD_COST = "bad_cost", _("the cost is not a number.")
    ROUNDED_ID = "rounded_id", _("a spreadsheet has rounded its id to {id}; import the file as it was downloaded.")
    COST_TOO_LARGE = "cost_too_large", _("its cost is over {limit:,} USD.")

    # Why nothing was imported, as one row shows. These are also shown after "Line 3:".
    AMBIGUOUS_AMOUNT = (
        "ambiguous_amount",
        _("{amount} may have decimals or thousands. Say which mark is the decimal one."),
    )
    AMBIGUOUS_DATE = "ambiguous_date", _("{date} may have its day or its month first. Say which.")
    MIXED_UNITS = "mixed_units", _("the bill mixes {unit} and {other_unit}. Import each as a file of its own.")
    NEEDS_RATE = "needs_rate", _("the bill is in {unit}, not USD. Give a rate: the USD that one is worth.")
    MAY_BE_CURRENCY = (
        "may_be_currency",
        _("{word!r} may be a currency in an encoding that is not read. Give a rate: 1 for USD."),
    )
    UNNAMED_CURRENCY = (
        "unnamed_currency",
        _(
            "its price may be in CNY or in USD. Import DeepSeek's ZIP or its cost file, which say which, "
            "or give a rate: 1 for USD."
        ),
    )
    MAY_BE_REFUND = "may_be_refund", _("{word!r} may mark a refund. Say whether it does.")
    COMMON_ID = "common_id", _("over {limit} rows have this id, so it names no request. Choose the column.")

    # Why nothing was imported.
    EMPTY_FILE = "empty_file", _("The file is empty.")
    NOT_A_TABLE = (
        "not_a_table",
        _(
            "The file is damaged, or is not an .xlsx workbook or CSV in UTF-8, UTF-16, GBK or Windows-1252. "
            'Save it from a spreadsheet as "CSV UTF-8".'
        ),
    )
    WORKBOOK_TOO_LARGE = (
        "workbook_too_large",
        _("A workbook holds at most {cells:,} cells, in {megabytes} MB unpacked. Save the sheet as CSV."),
    )
    ZIP_TOO_LARGE = "zip_too_large", _("A ZIP holds at most {files} CSV files, in {megabytes} MB. Unpack it.")
    TOO_MANY_COLUMNS = "too_many_columns", _("A bill has at most {limit} columns.")
    SEVERAL_SHEETS = "several_sheets", _("The file holds several tables. Choose one.")
    NO_SUCH_SHEET = "no_such_sheet", _("The file has no sheet {sheet!r}.")
    SEVERAL_COSTS = "several_costs", _("Several columns could be the cost: {columns}. Choose one.")
    MAY_BE_UNIT_PRICE = (
        "may_be_unit_price",
        _("{column!r} may be the price of one unit. Choose the column that holds each row's whole charge."),
    )
    MAY_BE_COUNTS = "may_be_counts", _("{column!r} may count tokens. Choose the column that holds the money.")
    REFUND_COLUMN = (
        "refund_column",
        _("{column!r} may hold refunds, which would not be subtracted. Choose the column of what was finally charged."),
    )
    MAY_BE_IDS = (
        "may_be_ids",
        _("{column!r} may hold the requests' ids. Choose their column, or none for a bill that charges by the day."),
    )
    NO_DAY_COLUMN = "no_day_column", _("A bill with no ids needs a column of days, such as 'date'.")
    UNKNOWN_ZONE = "unknown_zone", _("The time zone {zone!r} is unclear. Give one such as Asia/Shanghai or UTC+8.")
    ALL_NEGATIVE = "all_negative", _("The bill's charges are all negative. Say whether they are charges or refunds.")
    NO_SUCH_COLUMN = "no_such_column", _("The file has no column {column!r}.")
    NO_ID_COLUMN = (
        "no_id_column",
        _("No column is known to hold the request's id. Choose it, or none for a bill that charges by the day."),
    )
    NO_COST_COLUMN = "no_cost_column", _("No column is known to hold the cost. Choose it.")
    SAME_COLUMN = "same_column", _("The id and the cost cannot be one column.")
    DUPLICATE_COLUMN = "duplicate_column", _("Two columns are named {column!r}. Rename or delete one.")
    BAD_RATE = "bad_rate", _("The rate must be above 0, and at most {limit:,}.")
    NO_CHARGES = "no_charges", _("The file has no charge that can be read.")
    TOTAL_TOO_LARGE = "total_too_large", _("The bill comes to over {limit:,} USD. Check its cost column and its unit.")
    TOO_MANY_DAYS = (
        "too_many_days",
        _("A daily bill holds at most {limit:,} sums, of a day, a model and a workspace or key."),
    )
    BUSY = "busy", _("Another bill is being read into this project. Try again when it is done.")
    BEING_REMOVED = "being_removed", _("This bill is still being removed. Try again when it is gone.")

    # A sentence that version 0.1.0 stored, and for which there is no code.
    VERBATIM = "verbatim", "{text}"


WARNINGS = (Code.REPEATED_ROWS, Code.TOTAL_DIFFERS, Code.DUPLICATE_ROWS)
_UNIT_NAMES = {
    "credits": _("credits"),
    "cents": _("cents"),
    "micros": _("micros"),
    "unreadable": _("an unreadable unit"),
}


def message(code: Code, **parameters: str | int) -> Message:
    return {"code": code.value, **parameters}


def sentence(said: Message) -> str:
    """Words a message in the active language."""
    parameters = dict(said)
    for name in ("unit", "other_unit"):
        if said.get(name) in _UNIT_NAMES:
            parameters[name] = _UNIT_NAMES[said[name]]
    text = Code(said["code"]).label.format(**parameters)
    if "line" in said:
        return gettext("Line {line}: {problem}").format(line=said["line"], problem=text)
    return text


def paragraph(messages: Iterable[Message]) -> str:
    """Chinese puts no space between sentences."""
    first, *others = [sentence(said) for said in messages] or [""]
    return reduce(lambda text, other: gettext("{sentence} {next}").format(sentence=text, next=other), others, first)


def split_notes(notes: list[Message]) -> tuple[str, list[str]]:
    """A paragraph on how a file was read, and a sentence for each warning."""
    warnings = [note for note in notes if note["code"] in WARNINGS]
    return paragraph(note for note in notes if note not in warnings), [sentence(note) for note in warnings]
