"""Behind a relay that gives every answer the same message id."""

import json

import pytest

from ingest.ledger.pruning import prune
from tests.events import START
from tests.ingest.sources.support import import_usage, reports_in, rows, stored, write
from tests.ingest.sources.test_claude_code import answer, progress, with_message, with_usage


@pytest.fixture(
    params=[(message_id, has_request_ids) for message_id in ("msg_" + "0" * 24, "msg_1") for has_request_ids in (1, 0)],
    ids=["long", "long, no request ids", "short", "short, no request ids"],
)
def call(request):
    message_id, has_request_ids = request.param

    def line(number, agent=None, output=200, at=0, **fields):
        ids = {"requestId": f"req_{number}" if has_request_ids else None, "agentId": agent}
        made = with_usage(answer(number, output, at, **ids | fields), input_tokens=number)
        return with_message(made, id=message_id, stop_reason="end_turn" if output > 1 else None)

    return line


def seen(requests):
    return [(r.timestamp / 10**6 - START, r.uncached_input, r.output, r.thread) for r in requests]


def test_every_call_counts_at_its_own_time(in_any_order, call):
    main = [call(1, output=1), call(1, at=0.5), call(5), call(5, at=0.5)]
    found = in_any_order(main, [call(2, "a")], [call(3, "b"), call(4, "b")])
    assert seen(found) == [(n, n, 200, thread) for n, thread in enumerate(("", "a", "b", "b", ""), 1)]
    assert reports_in(main)


def test_subagents_with_one_call_each_all_count(in_any_order, call):
    assert len(in_any_order([call(1), call(9)], [call(2, "a")], [call(3, "b")])) == 4


def test_calls_that_never_got_their_last_count_are_told_apart(in_any_order, call):
    assert seen(in_any_order([call(n, output=1) for n in (1, 2, 3)])) == [(n, n, 1, "") for n in (1, 2, 3)]


def test_progress_replays_and_copies_still_count_once(in_any_order, call):
    main = [call(1), *(progress(call(n, "a", output=1, at=0.5)) for n in (2, 3)), call(5)]
    own = [call(1, "a", requestId="req_replay" if call(1)["requestId"] else None), *(call(n, "a") for n in (2, 3, 4))]
    fork = [call(n, sessionId="fork", forkedFrom={"sessionId": "chat"}) for n in (1, 5)]
    found = in_any_order(main, own, fork)
    assert seen(found) == [(n, n, 200, thread) for n, thread in enumerate(("", "a", "a", "a", ""), 1)]


def test_a_push_of_one_line_at_a_time_gives_the_same(post, project, new_project, tmp_path, call):
    files = {"chat": [call(1), call(4), call(5)], "agent-a": [call(2, "a"), call(3, "a")]}
    for name, lines in files.items():
        state = None
        for line in lines:
            body = json.dumps({"name": name, "lines": [line], "state": state})
            state = post("/api/v1/agent-logs", body).json()["state"]
    import_usage(other := new_project(), *(write(tmp_path / f"{name}.jsonl", *files[name]) for name in files))
    assert len(stored(project)) == 5 and rows(project) == rows(other)


def test_after_pruning_old_calls_count_once_and_new_ones_count(project, api, tmp_path, call):
    old = write(tmp_path / "chat.jsonl", call(1), call(2))
    import_usage(project, old)
    prune(project.pk, 2**62)
    import_usage(project, write(tmp_path / "agent-a.jsonl", call(3, "a")))
    import_usage(project, old, write(tmp_path / "agent-b.jsonl", call(4, "b"), call(5, "b")))
    assert api("months/2026-08")["totals"]["requests"] == 5
