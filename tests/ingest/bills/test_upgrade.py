"""A bill that version 0.1.0 imported is known when its file comes again."""

import gzip
import sqlite3
from contextlib import closing

from tests.ingest.bills.test_messages import FILES, STORE
from tests.server import Server


def test_the_files_of_0_1_0_add_no_second_bill_and_get_their_repeated_rows_back(tmp_path):
    (tmp_path / "data").mkdir()
    database = tmp_path / "data/tokenbook.sqlite3"
    database.write_bytes(gzip.decompress(STORE.read_bytes()))
    server = Server(tmp_path)

    def again(name):
        text, settings = FILES[name]
        (tmp_path / name).write_text(text)
        options = [f"--{option}={value}" for option, value in settings.items()]
        return server.manage("import_bill", tmp_path / name, "--project", "shop", "--provider", "relay", *options)

    def stored(query):
        with closing(sqlite3.connect(database)) as connection:
            return connection.execute(query).fetchall()

    bills = 'SELECT id, name, "rows" FROM ingest_bill ORDER BY id'
    days = 'SELECT day, start / 1000000, "end" / 1000000, amount, rounding FROM ingest_billday'
    before = stored(bills)
    assert "nothing changed" in again("openrouter.csv")
    assert stored(days) == [("2026-08-15", 1_786_752_000, 1_786_838_400, 10**10, 5 * 10**7)]
    migrated = stored(days)
    assert "read again" in again("daily.csv") and "read again" in again("credits.csv")
    assert stored(bills) == [(pk, name, rows + (name == "credits.csv")) for pk, name, rows in before]
    assert stored(days) == migrated and "nothing changed" in again("credits.csv")
