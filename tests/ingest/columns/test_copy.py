"""The column copy is disposable: whatever happens to its files, the figures are the database's."""

import errno
import os
import shutil
from contextlib import nullcontext

import duckdb
import pytest
from django.core.management import CommandError, call_command
from django.db import transaction

from dashboard import middleware
from dashboard.queries.aggregate import totals_by
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from ingest.columns import blocks, duck, loading, pieces, upkeep, writing
from ingest.columns.stores import folder, store
from ingest.ledger.pruning import prune
from ingest.models import BlockStamp, Request
from ingest.runtime.engines import engine
from tests.column_copy import RIGHT
from tests.events import START, event


def parquet_files():
    return sorted(duck.folder().glob("*.parquet"))


def grow_old():
    for path in duck.folder().iterdir():
        os.utime(path, (1, 1))


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 9] ^= 1
    times = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:500]),
        lambda path: shutil.copy(parquet_files()[-1], path),
        lambda path: shutil.copy(path, path.with_name("copy of " + path.name)),
        lambda path: shutil.copy(path, path.with_name("1" + path.name)),
        flip_a_bit,
    ],
)
def test_damage_changes_no_figure_and_is_cleared_away(spread, by_user, damage):
    assert by_user() == RIGHT
    damage(parquet_files()[0])
    assert by_user() == RIGHT
    call_command("verify")
    grow_old()
    upkeep.tidy()
    assert len(parquet_files()) == 3 and by_user() == RIGHT


@pytest.mark.parametrize("tags", [{}, {"late": "yes"}])
def test_a_late_change_is_seen_at_once_and_merged_later(spread, by_user, send, project, tags):
    by_user()
    send(event("r1", at=1, user="u1", tags=tags, output=999))
    assert totals_by(Selection((project.pk,)), "tag:late")[tags.get("late")].output == (999 if tags else 1899)
    assert by_user() == RIGHT and len(parquet_files()) == 4
    grow_old()
    upkeep.tidy()
    assert by_user() == RIGHT and len(parquet_files()) == 3
    call_command("verify")


def test_rows_that_were_rolled_back_are_never_read_again(spread, by_user, send):
    """As after a restore from a backup."""
    with transaction.atomic():
        send(event("r1", at=1, user="u1", output=999), event("extra", user="gone"))
        assert by_user() == RIGHT | {"gone": 1}
        transaction.set_rollback(True)
    assert by_user() == RIGHT


def test_a_file_that_goes_while_a_query_is_planned_is_written_again(spread, by_user, monkeypatch):
    by_user()
    current_files = pieces.current_files

    def then_lose_one():
        monkeypatch.undo()
        found = current_files()
        parquet_files()[0].unlink()
        return found

    monkeypatch.setattr("ingest.columns.reading.current_files", then_lose_one)
    assert by_user() == RIGHT


def test_pruning_empties_it(spread, by_user, project):
    by_user()
    prune(project.pk, (START + 100) * 10**6)
    grow_old()
    upkeep.tidy()
    assert not parquet_files() and not BlockStamp.objects.exists() and by_user() == RIGHT


def test_verify_finds_a_change_that_went_around_the_ledger(spread, by_user):
    by_user()
    Request.objects.filter(user="u2").update(user="u1")
    with pytest.raises(CommandError):
        call_command("verify")
    call_command("verify", "--repair")
    call_command("verify")
    assert by_user() == {"u0": 4, "u1": 6}


def test_pages_say_that_it_is_being_rebuilt(spread, admin_client, monkeypatch):
    monkeypatch.setattr(middleware, "PAGE_PATIENCE_SECONDS", -1)
    reply = admin_client.get("/logs")
    assert reply.status_code == 503 and "is 0% done" in reply.text and reply["Refresh"]
    upkeep.tidy()
    assert admin_client.get("/logs").status_code == 200


def test_a_full_disk_is_named(spread, api, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(folder, "name_for", full)
    assert api("requests", 503)["detail"]
    assert not list(duck.folder().glob("*.draft"))


def test_a_query_reaches_nothing_outside_the_copy(project, tmp_path):
    (outside := tmp_path / "outside.csv").write_text("a\n1\n")
    for statement in (f"SELECT * FROM read_csv({duck.literal(outside)})", "SET enable_external_access = true"):
        with pytest.raises(duckdb.Error, match=r"disabled by configuration|has been locked"):
            scan(Selection((project.pk,)), statement)


def test_a_data_folder_may_have_any_name(spread, by_user, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "it's [a] user=x *"
    settings.DATA_DIR.mkdir()
    writing.write([0])
    assert by_user() == RIGHT


def test_a_block_that_a_deletion_has_emptied_holds_up_no_query(spread, by_user):
    blocks.stamp(999, [50 * blocks.BLOCK_SIZE])
    assert by_user() == RIGHT
    upkeep.tidy()
    call_command("verify")


@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_file_never_has_newer_rows_than_its_versions_say(
    transactional_db, send, elsewhere, monkeypatch, in_transaction
):
    if in_transaction and engine().is_a_file:
        pytest.skip("a writing transaction holds the whole of SQLite")
    send(event("early"))
    then, load = blocks.versions(), loading.load

    def load_after_an_event(cursor, wanted):
        elsewhere(lambda: send(event("late")))
        load(cursor, wanted)

    monkeypatch.setattr(loading, "load", load_after_an_event)
    with transaction.atomic() if in_transaction else nullcontext():
        writing.write(then)
    (file,) = store().files()
    with duck.cursor() as cursor:
        ((rows,),) = cursor.run(f"SELECT count(*) FROM {duck.literal(file.name)}")
    assert (rows, bool(file.current_blocks(then))) == ((2, False) if in_transaction else (1, True))
