import gzip
import json
from pathlib import Path

import pytest
from django.core.management import call_command

from tests.server import Server
from tests.stored.make import figures

STORES = sorted(Path(__file__).parent.glob("*.sqlite3.gz"))


def as_then(now, then):
    """Less the fields that later versions add."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: as_then(now.get(name), value) for name, value in then.items()}
    if isinstance(then, list) and len(now) == len(then):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def less_savings(then):
    """0.1.0 counted a discount that a bill did not give as saved. test_rejudging.py checks what it becomes."""
    if isinstance(then, dict):
        return {name: less_savings(value) for name, value in then.items() if name != "saved"}
    return [less_savings(value) for value in then] if isinstance(then, list) else then


@pytest.mark.parametrize("store", STORES, ids=lambda path: path.name)
def test_a_released_database_opens_with_the_same_figures_and_knows_its_calls(store, tmp_path):
    expected = json.loads(store.with_name(store.name.replace(".sqlite3.gz", ".json")).read_text())
    if store.name.startswith("0.1.0"):
        expected["figures"] = less_savings(expected["figures"])
    (tmp_path / "data").mkdir()
    (tmp_path / "data/tokenbook.sqlite3").write_bytes(gzip.decompress(store.read_bytes()))
    with Server(tmp_path) as server:
        assert as_then(figures(server, expected["figures"]), expected["figures"]) == expected["figures"]
        server.post(server.manage("create_key", "shop"), expected["events"]).raise_for_status()
        assert as_then(figures(server, expected["figures"]), expected["figures"]) == expected["figures"]
        server.manage("verify")


def test_the_models_pass_djangos_checks_and_need_no_further_migration(db):
    call_command("check", fail_level="WARNING")
    call_command("makemigrations", "--check", "--dry-run")
