"""A closed statement is in the database, so it moves with a backup."""

from tests.deployment import Deployment
from tests.events import event


def test_a_closed_statement_moves_from_sqlite_to_postgresql(embedded, postgres, tmp_path_factory):
    key = embedded.manage("create_key", "gone")
    embedded.post(key, [event("a", billed_cost="2", user="ada", timestamp="2026-05-10T12:00:00Z")]).raise_for_status()
    embedded.kill()
    embedded.manage("close_month", "2026-05")
    embedded.manage("delete_project", "gone", "--yes")
    embedded.manage("backup", backup := embedded.folder / "move.sqlite3")

    copy = Deployment(tmp_path_factory.mktemp("copy"), DATABASE_URL=postgres.new_database())
    copy.manage("restore", backup)
    files = "SELECT dimension, kind, data FROM ingest_statementfile ORDER BY id"
    assert copy.query(files) == embedded.query(files) != []
    copy.manage("create_key", "new")  # which must not take the deleted project's id, and with it its statement
    assert not copy.query("SELECT 1 FROM ingest_posting JOIN ingest_project p ON p.id = project_pk")
    copy.manage("reopen_month", "2026-05")
    assert copy.manage("close_month", "2026-05") == "Closed May 2026 at $2.00."
