"""The recipes in docs/production.md."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.deployment import Deployment, Sender
from tests.services import program
from tokenbook.drafts import SUFFIX, draft_of


def signs_in(server, password):
    server.http.get(form := server.http.get("/").headers["Location"])
    fields = {"username": "admin", "password": password, "csrfmiddlewaretoken": server.http.cookies["csrftoken"]}
    return server.http.post(form, data=fields).status_code == 302


def assert_carries_on(copy, sender, password):
    """With the same key, password and prices, and still knowing which calls it has seen."""
    with copy:
        sender.server = copy
        sender.assert_nothing_is_lost_or_doubled()
        assert (sender.send(0), sender.send()) == (202, 202)
        sender.assert_nothing_is_lost_or_doubled()
        assert signs_in(copy, password)


def test_a_backup_taken_under_load_restores_to_sqlite(embedded, tmp_path_factory):
    sender = Sender(embedded)
    with sender.under_load():
        before = set(sender.acknowledged)
        embedded.manage("backup", backup := embedded.folder / "monday.sqlite3")
    assert backup.stat().st_mode & 0o077 == 0
    copy = Deployment(tmp_path_factory.mktemp("copy"))
    copy.manage("create_key", "other")
    assert "--replace" in copy.manage("restore", backup, check=False).stderr
    copy.manage("restore", backup, "--replace")
    sender.acknowledged = before
    assert_carries_on(copy, sender, embedded.password)


def test_a_store_moves_from_sqlite_to_postgresql(embedded, postgres, redis, tmp_path_factory):
    sender = Sender(embedded)
    for _ in range(5):
        sender.send()
    embedded.kill()
    embedded.manage("backup", backup := embedded.folder / "move.sqlite3")
    urls = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url(1)}
    copy = Deployment(tmp_path_factory.mktemp("copy"), **urls)
    assert copy.manage("restore", backup) == "Restored 250 requests in 2 projects."
    assert_carries_on(copy, sender, embedded.password)


def test_a_postgresql_dump_taken_under_load_restores(production, postgres, redis, sender, tmp_path):
    assert "pg_dump" in production.manage("backup", "file", check=False).stderr
    dump, url = tmp_path / "monday.dump", postgres.new_database()
    with sender.under_load():
        before = set(sender.acknowledged)
        source = production.env["DATABASE_URL"]
        subprocess.run([program("pg_dump"), "--format=custom", f"--file={dump}", source], check=True)
    subprocess.run([program("pg_restore"), "--no-owner", f"--dbname={url}", dump], check=True)
    sender.acknowledged = before
    copy = Deployment(tmp_path, DATABASE_URL=url, REDIS_URL=redis.url(1))
    assert_carries_on(copy, sender, production.password)


def test_a_file_that_is_no_whole_backup_is_refused_and_nothing_is_lost(tmp_path):
    server = Deployment(tmp_path)
    server.manage("create_key", "kept")
    server.manage("backup", "whole")
    assert "exists" in server.manage("backup", "whole", check=False).stderr
    assert "Cannot write" in server.manage("backup", "no/folder", check=False).stderr
    for content in (b"", b"a,b\n1,2\n" * 100, (tmp_path / "whole").read_bytes()[:100_000]):
        (tmp_path / "bad").write_bytes(content)
        assert "not a Tokenbook backup" in server.manage("restore", "bad", "--replace", check=False).stderr
    assert server.query("SELECT name FROM ingest_project") == [("kept",)]


def store_with_backup(embedded):
    """A stopped server's store, and the sender of what its backup holds."""
    sender = Sender(embedded)
    for _ in range(20):
        sender.send()
    embedded.manage("backup", "good")
    embedded.kill()
    embedded.manage("verify")  # folds the write-ahead log into the file
    return embedded.data / "tokenbook.sqlite3", sender


def zero_the_header(store):
    store.write_bytes(bytes(4096) + store.read_bytes()[4096:])


def zero_an_index(store):
    with closing(sqlite3.connect(store)) as link:
        (page,) = link.execute("SELECT rootpage FROM sqlite_master WHERE name = 'request_time'").fetchone()
    with store.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))


def cut_short(store):
    store.write_bytes(store.read_bytes()[:50_000])


@pytest.mark.parametrize("damage", [zero_the_header, zero_an_index, cut_short])
def test_a_damaged_store_is_not_backed_up_and_can_be_replaced(embedded, damage):
    store, sender = store_with_backup(embedded)
    damage(store)
    refused = embedded.manage("backup", "bad", check=False)
    assert refused.returncode and "damaged" in refused.stderr and "Traceback" not in refused.stderr
    assert not list(embedded.folder.glob("bad*"))
    assert "--replace" in embedded.manage("restore", "good", check=False).stderr
    embedded.manage("restore", "good", "--replace")
    embedded.start()
    sender.assert_nothing_is_lost_or_doubled()


def test_a_restore_is_refused_under_a_live_server(embedded, production):
    embedded.manage("backup", backup := embedded.folder / "old")
    for server in (embedded, production):
        sender = Sender(server)
        sender.send()
        assert "in use" in server.manage("restore", backup, "--replace", check=False).stderr
        sender.assert_nothing_is_lost_or_doubled()


def test_a_killed_backups_draft_is_deleted_by_the_next_and_a_running_ones_is_not(tmp_path):
    server = Deployment(tmp_path)
    assert "is empty" in server.manage("backup", "monday", check=False).stderr
    server.manage("create_key", "shop")
    (tmp_path / f"monday{SUFFIX}").write_bytes(b"left by a kill")
    with draft_of(tmp_path / "running") as running:
        server.manage("backup", "tuesday")
        assert {path.name for path in tmp_path.iterdir()} == {"data", "tuesday", running.name}
