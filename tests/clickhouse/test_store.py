"""Whatever happens to ClickHouse or to the requests, the figures are the database's."""

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction

from dashboard.erasure import erase
from dashboard.queries import rollups
from dashboard.queries.aggregate import totals_by
from dashboard.queries.scan import scan, stream
from dashboard.queries.selection import Selection
from ingest.columns import blocks, duck, pieces, upkeep, writing
from ingest.columns.stores import Unavailable, store
from ingest.ledger.deletion import delete_project, finish_deletions
from ingest.ledger.erasure import ERASED, EndUser
from ingest.ledger.pruning import prune
from ingest.ledger.verify import adopt_time_zone
from ingest.models import Project, Request
from tests.clickhouse.front import HangUp
from tests.column_copy import RIGHT
from tests.events import START, event


@pytest.fixture
def fed(front, spread, monkeypatch):
    monkeypatch.setattr(upkeep, "_IN_USE_SECONDS", 0)
    upkeep.feed_shared()
    return front


def rows(front, condition="true"):
    return int(front.run(f"SELECT count() FROM {store().tables.requests} WHERE {condition}"))


def test_a_query_reads_what_was_fed_and_writes_nothing(fed, by_user, send):
    send(event("r1", at=1, user="u1"))  # a repeat
    upkeep.feed_shared()
    statements = []
    fed.before = statements.append
    assert by_user() == RIGHT
    assert all(statement.startswith(("SELECT", "WITH")) for statement in statements)
    assert rows(fed) == 10 and not list(duck.folder().glob("*.parquet"))


def test_a_late_change_is_seen_at_once_and_its_old_row_is_deleted_later(fed, by_user, send, project, monkeypatch):
    send(event("r1", at=1, user="u1", tags={"late": "yes"}, output=999))
    assert totals_by(Selection((project.pk,)), "tag:late")["yes"].output == 999
    assert by_user() == RIGHT and rows(fed) == 11
    monkeypatch.setattr(upkeep, "_SETTLING_SECONDS", -1)
    upkeep.feed_shared()
    upkeep.clear_shared()
    assert totals_by(Selection((project.pk,)), "tag:late")["yes"].output == 999
    assert rows(fed) == 10 and len(store().files()) == 3
    call_command("verify")


def test_rows_that_were_rolled_back_are_never_read_again(fed, by_user, send):
    """As after a restore from a backup."""
    with transaction.atomic():
        send(event("r1", at=1, user="u1", output=999), event("extra", user="gone"))
        assert by_user() == RIGHT | {"gone": 1}
        transaction.set_rollback(True)
    assert by_user() == RIGHT


def test_two_feeders_may_write_the_same_blocks(fed, by_user):
    writing.write(pieces.pieces(blocks.versions())[0].versions)
    assert rows(fed) == 14 and by_user() == RIGHT
    upkeep.clear_shared()
    assert rows(fed) == 10 and by_user() == RIGHT


@pytest.mark.parametrize(("hook", "table"), [("after", "requests"), ("before", "files"), ("after", "files")])
def test_an_insert_may_stop_half_way(fed, by_user, send, hook, table):
    send(event("extra", user="u2"))

    def hang_up(statement):
        if statement.startswith(f"INSERT INTO tokenbook_{table}"):
            raise HangUp

    setattr(fed, hook, hang_up)
    with pytest.raises(Unavailable):
        upkeep.feed_shared()
    setattr(fed, hook, lambda statement: None)
    assert by_user() == RIGHT | {"u2": 4}
    upkeep.clear_shared()
    assert rows(fed) == 11


@pytest.mark.parametrize(
    "damage",
    [
        "ALTER TABLE {requests} DELETE WHERE user = 'u1' SETTINGS mutations_sync = 1",
        "INSERT INTO {requests} SELECT * FROM {requests} WHERE user = 'u1'",
        "INSERT INTO {files} SELECT * FROM {files}",
        "DROP TABLE {requests}",
        "DROP TABLE {files}",
    ],
)
def test_lost_or_doubled_rows_change_no_figure(fed, by_user, damage):
    fed.run(damage.format(requests=store().tables.requests, files=store().tables.files))
    assert by_user() == RIGHT
    upkeep.clear_shared()
    assert rows(fed) == 10


def test_a_doubled_file_does_not_make_up_for_a_lost_one(fed, by_user):
    table = store().tables.requests
    lost, doubled = (file.contents.serial for file in store().files() if file.contents.requests == 4)
    fed.run(f"ALTER TABLE {table} DELETE WHERE serial = {lost} SETTINGS mutations_sync = 1")
    fed.run(f"INSERT INTO {table} SELECT * FROM {table} WHERE serial = {doubled}")
    assert by_user() == RIGHT


def test_an_answer_is_dropped_if_its_rows_went_while_it_was_worked_out(fed, project):
    def delete_once(statement):
        if "the_copy" in statement:
            fed.after = lambda statement: None
            fed.run(f"TRUNCATE TABLE {store().tables.requests}")

    fed.after = delete_once
    assert scan(Selection((project.pk,)), "SELECT count(*) FROM $requests") == [(10,)]
    assert rows(fed) == 10


@pytest.mark.parametrize("ask", [scan, stream])
def test_an_answer_that_is_cut_short_gives_no_rows(fed, project, ask):
    fed.share_sent = lambda statement: 0.999 if "the_copy" in statement else 1
    with pytest.raises(Unavailable):
        next(iter(ask(Selection((project.pk,)), "SELECT id, user FROM $requests")))


def test_rollups_answer_during_an_outage_however_many_they_are(fed, project, monkeypatch):
    def hang_up(statement):
        raise HangUp

    usual = totals_by(Selection((project.pk,)), "model")
    monkeypatch.setattr(rollups, "FEW_ROWS", 0)
    fed.before = hang_up
    assert totals_by(Selection((project.pk,)), "model") == usual


def test_users_text_is_in_no_statement(fed, project, send):
    send(event("extra", user="secret user", tags={"secret name": "secret value"}))
    statements = []
    fed.before = statements.append
    chosen = Selection((project.pk,)).where("user", "secret user", *(f"secret {n}" for n in range(20_000)))
    assert list(totals_by(chosen.where("tag:secret name", "secret value"), "tag:secret name")) == ["secret value"]
    assert statements and not any("secret" in statement for statement in statements)


def test_pruning_empties_it(fed, by_user, project):
    prune(project.pk, (START + 100) * 10**6)
    assert by_user() == RIGHT
    upkeep.clear_shared()
    assert rows(fed) == 0 and by_user() == RIGHT


def test_erasure_and_deletion_remove_rows_at_once(fed, by_user, send, project):
    send(event("theirs", user="leaving"), to=(other := Project.objects.create(name="other")))
    upkeep.feed_shared()
    erase(project, EndUser("u1"), "test")
    assert rows(fed, "user = 'u1'") == 0 and by_user() == {"u0": 4, "u2": 3, ERASED: 3}
    assert rows(fed, "user = 'leaving'") == 1
    delete_project(other, "test")
    finish_deletions()
    assert rows(fed, "user = 'leaving'") == 0 and sum(by_user().values()) == 10


def test_what_was_erased_during_an_outage_goes_after_it(fed, by_user, project, caplog, monkeypatch):
    monkeypatch.setattr(upkeep, "_SETTLING_SECONDS", -1)
    fed.stop()
    erase(project, EndUser("u1"), "test")
    assert "will be removed when it is back" in caplog.text
    fed.start()
    upkeep.tidy_this_host()
    upkeep.feed_shared()
    upkeep.clear_shared()
    assert rows(fed, "user = 'u1'") == 0 and by_user() == {"u0": 4, "u2": 3, ERASED: 3}


def test_another_time_zone_has_tables_of_its_own_and_the_old_ones_go(fed, project, settings):
    fed.run("CREATE TABLE theirs (n Int8) ENGINE = Memory")
    settings.TIME_ZONE = "Pacific/Kiritimati"
    adopt_time_zone(project.pk, settings.TIME_ZONE)
    assert [str(day) for (day,) in scan(Selection((project.pk,)), "SELECT DISTINCT day FROM $requests")] == [
        "2026-08-16"
    ]
    upkeep.clear_shared()
    assert set(fed.run("SHOW TABLES").split()) == {"theirs", store().tables.files, store().tables.requests}


@pytest.mark.parametrize("where", ["database", "ClickHouse"])
def test_verify_finds_a_change_that_went_around_the_ledger(fed, by_user, where):
    if where == "database":
        Request.objects.filter(user="u2").update(tags='{"edited": "yes"}')
    else:
        fed.run(f"ALTER TABLE {store().tables.requests} UPDATE user = 'u0' WHERE true SETTINGS mutations_sync = 1")
    with pytest.raises(CommandError):
        call_command("verify")
    call_command("verify", "--repair")
    assert by_user() == RIGHT
    call_command("verify")


def test_it_can_be_rebuilt(fed, by_user):
    fed.run(f"ALTER TABLE {store().tables.requests} UPDATE user = 'u0' WHERE true SETTINGS mutations_sync = 1")
    call_command("rebuild_copy")
    assert rows(fed) == 10 and by_user() == RIGHT


def test_a_folder_that_was_once_in_use_is_emptied(front, spread, by_user, settings):
    settings.CLICKHOUSE_URL = ""
    assert by_user() == RIGHT and list(duck.folder().glob("*.parquet"))
    settings.CLICKHOUSE_URL = front.url
    upkeep.tidy_this_host()
    assert not list(duck.folder().glob("*.parquet"))


def test_clickhouse_can_parse_the_statements_for_a_cluster(front, settings):
    settings.CLICKHOUSE_URL += "?cluster=main"
    tables = store().tables
    for statement in (*tables.creation(), tables.deletion(tables.files, "serial = 1"), tables.dropping(tables.files)):
        assert "ON CLUSTER `main`" in statement and front.run(f"EXPLAIN AST {statement}")


def test_a_wrong_password_is_named_and_not_quoted(fed, api, settings, caplog):
    settings.CLICKHOUSE_URL = fed.url.replace("s3cr", "wrong")
    detail = api("requests", 503)["detail"]
    assert "AUTHENTICATION_FAILED" in detail and "AUTHENTICATION_FAILED" in caplog.text
    assert "wrong" not in detail + caplog.text
