"""Inputs written after faults that users reported in other tools. The expected values are model-labelled."""

import json
import re
from decimal import Decimal
from pathlib import Path

import pytest

FILES = [Path(__file__).with_name(name) for name in ("reported.jsonl", "unfamiliar.jsonl")]
CASES = [json.loads(line) for file in FILES for line in file.read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reported_fault(case, set_prices, send, api):
    event, expect = case["event"], dict(case["expect"])
    if "prices" in case:
        set_prices({re.search(r'"((?:qwen-)?madeup-.*?)"', json.dumps(event))[1]: case["prices"]})
    send(event | {"request_id": "case"})
    got = api("requests/case")

    if expect.pop("flagged", False):
        assert got["flags"]
        assert got["cost"] is None or Decimal(got["cost"]) > 0
    else:
        assert "unread_usage" not in got["flags"]
    expect.pop("or_flagged", None)  # these come out right as well
    if near := expect.pop("cost_near", None):
        assert float(got["cost"]) == pytest.approx(float(near), rel=float(expect.pop("within", 0.01))), case["why"]
    if plain_name := expect.pop("priced_as_same", None):
        send(
            {key: event[key] for key in ("provider", "timestamp")}
            | {"request_id": "twin", "model": plain_name, "usage": got["usage"]}
        )
        assert got["cost"] is not None
        assert got["cost"] == api("requests/twin")["cost"]
    for name, wanted in expect.items():
        if name.endswith("cost"):
            assert Decimal(got[name]) == Decimal(wanted), case["why"]
        else:
            assert got["tokens"][name] == wanted, case["why"]
