"""Turns the sentences that 0.1.0 stored about each bill into codes and parameters."""

import re
from ast import literal_eval
from typing import Any

from django.db import migrations, models

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""  # a column's name, as `repr` wrote it
READING = re.compile(
    rf"(?P<keys>Ids|Days) from (?P<key_column>{QUOTED}) and costs from (?P<cost_column>{QUOTED})"
    rf"(?: plus (?P<other_column>{QUOTED}))?, (?:in USD|at (?P<rate>\S+) USD for 1 (?P<unit>.+?))\."
    r"(?: Some times are left out, since "
    r"(?:(?P<unreadable>the date cannot be read)|(?P<date>.+) may have its day or its month first)\.)?"
    r"(?: Rows left out as exact copies of earlier ones: (?P<count>[\d,]+), the first on line (?P<first_line>\d+)\.)?",
    re.DOTALL,
)
BAD_QUOTING = "a quotation mark is out of place, or a cell is too long"
PROBLEMS = {
    "bad_quoting": BAD_QUOTING,
    "bad_quoting_to": rf"{BAD_QUOTING}, so lines \d+ to (?P<last_line>\d+) cannot be read",
    "too_many_cells": r"it has (?P<cells>\d+) cells, and the header has (?P<columns>\d+)",
    "no_id": "it has no id",
    "no_date": "it has no date",
    "no_cost": "it has no cost",
    "bad_id": r"its id is longer than (?P<limit>\d+) characters, or holds a control character",
    "bad_date": "the date cannot be read",
    "bad_cost": "the cost is not a number",
    "rounded_id": r"a spreadsheet has rounded its id to (?P<id>.+); import the file as it was downloaded",
    "cost_too_large": r"its cost is over (?P<limit>[\d,]+) USD",
}


def number(text: str) -> int:
    return int(text.replace(",", ""))


def notes_of(reading: str) -> list[dict[str, Any]]:
    found = READING.fullmatch(reading)
    if not found:
        return [{"code": "verbatim", "text": reading}]
    keys = "id_column" if found["keys"] == "Ids" else "day_column"
    notes = [{"code": keys, "column": literal_eval(found["key_column"])}, cost_note(found), unit_note(found)]
    if found["unreadable"]:
        notes.append({"code": "unreadable_times"})
    if found["date"]:
        notes.append({"code": "ambiguous_times", "date": found["date"]})
    if found["count"]:
        count, first_line = number(found["count"]), number(found["first_line"])
        notes.append({"code": "duplicate_rows", "count": count, "first_line": first_line})
    return notes


def cost_note(found: re.Match[str]) -> dict[str, Any]:
    column = literal_eval(found["cost_column"])
    if found["other_column"]:
        return {"code": "cost_columns", "column": column, "other_column": literal_eval(found["other_column"])}
    return {"code": "cost_column", "column": column}


def unit_note(found: re.Match[str]) -> dict[str, Any]:
    if not found["rate"]:
        return {"code": "in_usd"}
    if found["unit"] == "unit":
        return {"code": "converted_unnamed", "rate": found["rate"]}
    unit = "unreadable" if found["unit"] == "an unreadable unit" else found["unit"]
    return {"code": "converted", "rate": found["rate"], "unit": unit}


def problem_of(sentence: str) -> dict[str, Any]:
    for code, pattern in PROBLEMS.items():
        if found := re.fullmatch(rf"Line (?P<line>\d+): {pattern}\.", sentence):
            parameters = {name: text if name == "id" else number(text) for name, text in found.groupdict().items()}
            return {"code": code, **parameters}
    return {"code": "verbatim", "text": sentence}


def to_codes(apps: Any, schema_editor: Any) -> None:
    bills = apps.get_model("ingest", "Bill").objects
    for pk, reading, problems in list(bills.values_list("pk", "reading", "problems")):
        bills.filter(pk=pk).update(notes=notes_of(reading), problems=[problem_of(problem) for problem in problems])


class Migration(migrations.Migration):
    dependencies = [("ingest", "0004_job_codes")]
    operations = [
        migrations.AddField("Bill", "notes", models.JSONField(default=list)),
        migrations.RunPython(to_codes),
        migrations.RemoveField("Bill", "reading"),
    ]
