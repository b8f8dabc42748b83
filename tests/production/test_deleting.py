"""Deleting and erasing on a real server, while senders go on."""

import pytest

from tests.deployment import Sender
from tests.server import wait_for


@pytest.fixture(params=["embedded", "production"])
def server(request):
    return request.getfixturevalue(request.param)


def test_a_project_is_deleted_under_load_and_no_other_loses_an_event(server):
    doomed, other = Sender(server), Sender(server)
    ((pk,),) = server.query(f"SELECT id FROM ingest_project WHERE name = '{doomed.project}'")
    with doomed.under_load(), other.under_load(threads=1):
        server.manage("delete_project", doomed.project, "--yes")
        wait_for(lambda: 401 in doomed.statuses)
        other.wait_for_more()
    other.assert_nothing_is_lost_or_doubled()
    assert doomed.statuses == {202, 401} and "Traceback" not in server.log.read_text()
    for table in ("request", "session", "dailyrollup", "hourlyrollup", "monthlyrollup", "batch", "failedevent"):
        assert not server.query(f"SELECT 1 FROM ingest_{table} WHERE project_id = {pk}"), table


def test_a_label_is_erased_under_load_from_calls_stored_and_in_flight(server):
    sender = Sender(server)
    with sender.under_load(threads=2):
        server.manage("erase_end_user", "u1", "--project", sender.project, "--yes")
        sender.wait_for_more()
    sender.assert_nothing_is_lost_or_doubled()
    read_key = sender.server.manage("create_key", sender.project, "--scope", "read")
    groups = sender.server.get(read_key, "explore", group_by="user")["groups"]
    assert {user for group in groups for user in group["key"]} == {"u0", "(erased)", "u2"}
