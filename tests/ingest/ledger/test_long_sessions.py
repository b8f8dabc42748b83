"""The work of recording a turn does not grow with its session, whatever the order."""

import random
from contextlib import contextmanager

import pytest
from django.db import connection

from ingest.ledger.verify import verify
from ingest.models import Session
from ingest.runtime.engines import postgresql, sqlite
from tests.events import START, event

SHORT, LONG = 200, 2000


def turn(session, n, **fields):
    sizes = {"write": 100, "read": 5000 + int(n * 100)}
    return event(f"{session}-{n}", **sizes | {"at": n * 10, "session_id": session, "compacted": n % 50 == 0} | fields)


@pytest.fixture
def work_of(monkeypatch):
    """Counts the rows that lookups return and, on SQLite, the steps that the database takes to find them."""

    @contextmanager
    def counting():
        work = {"rows": 0, "steps": 0}

        def step():
            work["steps"] += 1

        def counted(for_each):
            def lookup(*arguments):
                rows = for_each(*arguments)
                work["rows"] += len(rows)
                return rows

            return lookup

        with monkeypatch.context() as patch:
            for engine in (sqlite.SQLite, postgresql.PostgreSQL):
                patch.setattr(engine, "for_each", counted(engine.for_each))
            if connection.vendor == "sqlite":
                connection.connection.set_progress_handler(step, 10)
            yield work
            if connection.vendor == "sqlite":
                connection.connection.set_progress_handler(None, 0)

    return counting


POSTS = {
    "an old and a new turn": lambda session, length: [turn(session, 20.5), turn(session, length)],
    "a late compaction": lambda session, length: [turn(session, 20.5, model="gpt-4o", compacted=True)],
    "a new first turn": lambda session, length: [turn(session, -1)],
    "the first turn, moved": lambda session, length: [turn(session, 0, output=999, at=15)],
    "the last turn, moved": lambda session, length: [turn(session, length - 1, output=999, at=length * 10 - 25)],
}


@pytest.mark.parametrize("post", POSTS.values(), ids=POSTS)
def test_a_post_reads_as_much_in_a_long_session_as_in_a_short_one(send, project, work_of, post):
    found = []
    for session, length in (("short", SHORT), ("long", LONG)):
        send(*(turn(session, n) for n in range(length)))
        with work_of() as work:
            send(*post(session, length))
        found.append(work)
    short, long = found
    assert long["rows"] == short["rows"] < 40
    assert long["steps"] <= short["steps"] * 1.25
    assert not verify(project.pk).differences


@pytest.mark.parametrize("tails", ["growing", "new each time"])
def test_a_shuffled_session_reads_a_few_rows_for_each_turn(send, project, work_of, tails):
    pick = random.Random(1)
    for session, length in (("short", SHORT), ("long", LONG)):
        turns = [turn(session, n) for n in range(length)]
        if tails == "new each time":
            turns = [turn(session, n, read=5000, write=pick.randrange(5000, 9000)) for n in range(length)]
        pick.shuffle(turns)
        send(*turns[:-20])
        with work_of() as work:
            send(*turns[-20:])
        assert work["rows"] < 20 * 30
    assert not verify(project.pk).differences


def test_a_sessions_ends_are_found_in_any_of_its_lanes(send):
    send(turn("s", 1), turn("s", 2, thread="z"), turn("s", 3, model="gpt-4o", thread="a"), turn("s", 4))
    send(turn("s", 1, output=999, at=25), turn("s", 4, output=999, at=26))
    session = Session.objects.get()
    assert (session.first_seen, session.last_seen) == ((START + 20) * 10**6, (START + 30) * 10**6)
