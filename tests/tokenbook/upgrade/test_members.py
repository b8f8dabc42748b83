import gzip
import sqlite3
from contextlib import closing

from tests.deployment import Deployment
from tests.tokenbook.upgrade.make import HERE

ADD_USERS = """
    INSERT INTO auth_user
        (username, password, first_name, last_name, email, is_superuser, is_staff, is_active, date_joined)
    VALUES ('Carol', '', '', '', '', 0, 0, 1, '2026-08-01'), ('carol', '', '', '', '', 0, 0, 1, '2026-08-01');
    INSERT INTO ingest_project_members (project_id, user_id)
    SELECT p.id, u.id FROM ingest_project p, auth_user u WHERE p.name = 'shop' AND lower(u.username) = 'carol';
"""
ROLES = """
    SELECT username, role FROM ingest_project_members JOIN auth_user u ON u.id = user_id
    WHERE lower(username) = 'carol' ORDER BY username
"""


def test_members_become_readers_and_names_that_differ_in_case_both_stay(tmp_path):
    server = Deployment(tmp_path)
    server.data.mkdir()
    store = server.data / "tokenbook.sqlite3"
    store.write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(store)) as link:
        link.executescript(ADD_USERS)
    server.manage("reset_password", "carol")
    assert server.query(ROLES) == [("Carol", "reader"), ("carol", "reader")]

    server.manage("delete_project", "shop", "--yes")
    server.manage("verify")
    assert server.query(ROLES) == server.query("SELECT id FROM ingest_bill") == []
