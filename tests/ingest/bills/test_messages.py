import gzip
import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from html import unescape
from pathlib import Path

from django.utils.translation import override, trans_real

from ingest.bills.messages import Code, message, sentence
from tests.ingest.bills.test_reader import reader
from tests.server import Server

# The store holds these files, as version 0.1.0's `import_bill NAME --project shop --provider relay` imported them.
STORE = Path(__file__).with_name("0.1.0.sqlite3.gz")
FILES = {
    "bad rows.csv": (
        f'id,cost\na,1\nb,NaN\n,1\nc\nd,0,5\n2.02608E+19,1\ne,1e30\n"f"x,1\n{"g" * 201},1\n"h,1\ni,1\n',
        {},
    ),
    "daily.csv": ("date,model,cost\n2026-08-15,m,1\nsoon,m,1\n,m,1\n", {}),
    "openrouter.csv": ("generation_id,created_at,cost_total,byok_usage_inference\nj,01/02/2026,1,2\n", {}),
    "credits.csv": ("id,time,credits\nk,soon,1\n" + "l,,1\nl,,1\n", {"rate": Decimal("0.000002")}),
    "no unit.csv": ("id,cost\nm,1\n", {"rate": Decimal("0.14")}),
    "lost sign.csv": ("id,cost\nn,\ufffd1\n", {"rate": Decimal(2)}),
    "quotes.csv": (
        "it's \"{id}\" \\,费用 and costs from 'x' (a. b)\no,1\n",
        {"id_column": 'it\'s "{id}" \\', "cost_column": "费用 and costs from 'x' (a. b)", "rate": Decimal(3)},
    ),
}


def test_the_bills_of_0_1_0_get_the_codes_that_a_new_import_would(tmp_path):
    (tmp_path / "data").mkdir()
    database = tmp_path / "data/tokenbook.sqlite3"
    database.write_bytes(gzip.decompress(STORE.read_bytes()))
    with closing(sqlite3.connect(database)) as old:
        sentences = json.loads(old.execute("SELECT problems FROM ingest_bill WHERE id = 1").fetchone()[0])
    with Server(tmp_path) as server:
        server.sign_in()
        page = unescape(server.http.get("/billing/bills/1").text)
    assert len(sentences) == 9 and "\n".join(sentences) in page
    assert "Ids are from 'id'. Costs are from 'cost'. Amounts are in USD." in page

    with closing(sqlite3.connect(database)) as new:
        stored = new.execute("SELECT name, notes, problems FROM ingest_bill ORDER BY id").fetchall()
    assert [name for name, _, _ in stored] == list(FILES)
    for name, notes, problems in stored:
        text, settings = FILES[name]
        bill = reader(text, **settings)
        list(bill)
        duplicates = [message(Code.DUPLICATE_ROWS, count=1, first_line=4)] if name == "credits.csv" else []
        fresh = [message(Code.IN_USD) if note["code"] == Code.TAKEN_AS_USD else note for note in bill.notes()]
        assert (json.loads(notes), json.loads(problems)) == (fresh + duplicates, bill.problems)


def test_a_stored_message_is_worded_in_the_readers_language(monkeypatch):
    stored = {"code": "needs_rate", "unit": "credits", "line": 2}
    assert sentence(stored).startswith("Line 2: the bill is in credits, not USD.")
    german = {
        "Line {line}: {problem}": "Zeile {line}: {problem}",
        str(Code.NEEDS_RATE.label): "Die Rechnung ist in {unit}.",
        "credits": "Guthaben",
    }
    monkeypatch.setattr(trans_real.translation("de"), "gettext", german.get)
    with override("de"):
        assert sentence(stored) == "Zeile 2: Die Rechnung ist in Guthaben."


def test_braces_in_a_files_text_stay_text():
    assert sentence(message(Code.NO_SUCH_COLUMN, column="{code} %s")) == "The file has no column '{code} %s'."
