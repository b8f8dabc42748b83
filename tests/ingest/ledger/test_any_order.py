"""No figure depends on arrival order, batching or repeats."""

from itertools import count, pairwise, permutations
from random import Random

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from ingest.ledger import store
from ingest.ledger.verify import verify
from ingest.models import DailyRollup, HourlyRollup, Project, Request, Session
from ingest.models.measures import MEASURES
from ingest.runtime import sql
from tests.events import MODEL, event
from tests.statements_run import statements_run

numbers = count()


@st.composite
def reports(draw):
    """Few ids, times and sessions, so that reports collide in every way."""

    def pick(*options):
        return draw(st.sampled_from(options))

    made = event(
        f"call-{draw(st.integers(0, 9))}",
        uncached=pick(0, 10, 3000),
        write=pick(0, 0, 5000),
        read=pick(0, 4000, 5000),
        at=pick(0, 0, 20, 40, 400, 2000, 5000, 90_000),
        model=pick(MODEL, MODEL, "gpt-4o", "unlisted"),
        session_id=pick("s", "s", "s", "t", None),
        thread=pick(None, None, None, "sub"),
        compacted=pick(False, False, False, True),
        status=pick("ok", "ok", "error", "incomplete"),
        user=pick(None, "ada", "bo"),
        tags=pick(None, {"a": "1"}, {"a": "2", "b": "1"}),
        billed_cost=pick(None, None, "0.02", "0"),
        latency_ms=pick(None, 30_000),
        fingerprint=pick(None, {"system": "x"}, {"system": "y"}),
    )
    if pick(False, True):
        made["usage"]["cache_creation"] = {"ephemeral_1h_input_tokens": made["usage"]["cache_creation_input_tokens"]}
    return made


def figures(project):
    requests = store.entries(Request.objects.filter(project=project).order_by("call_id"))
    rollups = {
        DailyRollup: ("day", "model", "flags", "verdict"),
        HourlyRollup: ("hour", "model"),
        Session: ("session_id", "first_seen", "last_seen"),
    }
    return (
        [replace(entry, id=0, project_id=0, session_pk=0) for entry in requests],
        [sorted(model.objects.filter(project=project).values_list(*key, *MEASURES)) for model, key in rollups.items()],
    )


def recorded(send, batches):
    project = Project.objects.create(name=f"p{next(numbers)}")
    for batch in batches:
        send(*batch, to=project)
    assert not verify(project.pk).differences
    return figures(project)


@settings(max_examples=120)
@given(st.lists(reports(), min_size=1, max_size=14), st.randoms())
def test_any_order_batching_and_repetition_equals_a_rebuild(send, events, random):
    shuffled = events + random.choices(events, k=3)
    random.shuffle(shuffled)
    cuts = sorted({0, len(shuffled), *random.choices(range(len(shuffled)), k=random.randrange(20))})
    assert recorded(send, [shuffled[a:b] for a, b in pairwise(cuts)]) == recorded(send, [events])


def long_lanes(pick):
    """Stretches of hits, stuck reads, new tails and missing markers, so that what a turn carries reaches far."""
    events, size = [], 9000
    while len(events) < 120:
        kind, model = pick.choice(["hits", "stuck", "new tails", "unmarked", "misses"]), pick.choice([MODEL, "gpt-4o"])
        for _ in range(pick.randrange(1, 25)):
            before, size = size, pick.randrange(9000, 20000) if kind == "new tails" else size + 1500
            read = {"hits": min(before, size), "stuck": 4096, "new tails": 4096}.get(kind, 0)
            write = size - read if kind == "misses" else 0
            fields = {"at": len(events) // 2 * 40, "model": model, "compacted": pick.random() < 0.02}
            events.append(event(f"t{len(events)}", size - read - write, write, read, session_id="s", **fields))
            if write and pick.random() < 0.3:
                events[-1]["usage"]["cache_creation"] = {"ephemeral_1h_input_tokens": write}
    return events


@pytest.mark.parametrize("seed", range(8))
def test_long_lanes_are_judged_alike_in_any_order(send, seed):
    pick = Random(seed)
    events = long_lanes(pick)
    # Some are first reported at another time, and then move.
    early = [e | {"timestamp": e["timestamp"] + 999, "usage": e["usage"] | {"output_tokens": 1}} for e in events[::9]]
    shuffled = pick.sample(events + early, len(events + early))
    cuts = sorted({0, len(shuffled), *pick.choices(range(len(shuffled)), k=25)})
    assert recorded(send, [shuffled[a:b] for a, b in pairwise(cuts)]) == recorded(send, [events + early])


def test_what_the_best_report_lacks_comes_from_the_next_best(send):
    three = [
        event("a", output=9),
        event("a", output=5, user="second"),
        event("a", output=1, user="third", session_id="s"),
    ]
    for order in permutations(three):
        (entry,), *_ = recorded(send, [[report] for report in order])
        assert (entry.output, entry.user, entry.session_id) == (9, "second", "s")


def test_a_repeat_with_no_time_keeps_its_first_arrival(send, api):
    send(event("a", timestamp=None))
    first = api("requests/a")["timestamp"]
    send(event("a", timestamp=None), event("a", output=999, timestamp=None))
    assert api("requests/a")["timestamp"] == first


def test_a_late_long_write_reaches_every_turn_that_it_covers(send, project, api):
    send(
        *(event(f"t{n}", read=5000, at=n * 60, session_id="s") for n in range(1, 200)),
        event("miss", write=5000, at=13_000, session_id="s"),
    )
    assert api("requests/miss")["cache"]["verdict"] == "expired"
    first = event("first", write=5000, session_id="s")
    first["usage"]["cache_creation"] = {"ephemeral_1h_input_tokens": 5000}
    send(first)
    assert api("requests/miss")["cache"]["verdict"] == "missed"
    assert not verify(project.pk).differences


def test_a_turn_reads_as_few_rows_in_a_long_session_as_in_a_short_one(send, monkeypatch):
    for session, length in (("short", 2), ("long", 2000)):
        send(*(event(f"{session}{n}", at=n, session_id=session, compacted=n % 50 == 0) for n in range(length)))
    query, read = sql.query, []
    monkeypatch.setattr(sql, "query", lambda *args: read.extend(rows := query(*args)) or rows)
    sizes = []
    for session in ("short", "long"):
        read.clear()
        send(event(f"{session}-next", at=5000, session_id=session))
        sizes.append(len(read))
    assert sizes[0] == sizes[1]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="reads SQLite's query plans")
def test_recording_scans_no_table(send):
    send(event("a", session_id="s"), event("c", at=20, session_id="s"))
    with statements_run() as statements:
        send(event("b", at=10, session_id="s", compacted=True), event("a", output=999, at=5, session_id="s"))
    lookups = [(text, params) for text, params in statements if text.startswith("WITH")]
    explain = connection.connection.execute
    plans = [row[-1] for text, params in lookups for row in explain(f"EXPLAIN QUERY PLAN {text}", params)]
    assert len(lookups) >= 6
    assert not [step for step in plans if step.startswith("SCAN") and step.split()[1] in ("r", "n", "s")]
