"""Bills that were once misread, each with the right figure."""

import json
from decimal import Decimal
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from ingest.models import Bill
from tests.events import event

FOLDER = Path(__file__).with_name("cases")
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines()]
# What each doubtful file asks, the answer, and the charge that follows where the case gives none.
QUESTIONS = {
    "deepseek-amount.csv": ("CNY or in USD", {"rate": Decimal(1)}, None),
    "other-encoding-unit.csv": ("in EUR", {"rate": Decimal("1.1")}, "110"),
    "currency-cell.csv": ("in EUR", {"rate": Decimal("1.1")}, "110"),
    "two-money-columns.csv": ("could be the cost: 'price', 'total'", {"cost_column": "total"}, None),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["bill"])
def test_a_bill_is_read_rightly_or_asked_about(case, project, send, api):
    def run(**answers):
        file = FOLDER / case["bill"]
        call_command("import_bill", file, project=project.name, provider=case["provider"], stdout=StringIO(), **answers)

    send(*case.get("events") or [event("r1", provider=case["provider"])])
    question, answers, converted = QUESTIONS.get(case["bill"], ("", {}, None))
    if question:
        with pytest.raises(CommandError, match=question):
            run()
        assert not Bill.objects.exists()
    run(**answers)
    if "daily" in case:
        days = api(f"billing/{case['month']}")["days"]
        assert sum(Decimal(day["billed"]) for day in days) == Decimal(case["daily"])
        assert {day["cause"] for day in days} == {"agrees" if case.get("agrees") else "not_recorded"}
    else:
        assert api("requests/r1")["billed_cost"] == (converted or case["billed"])
