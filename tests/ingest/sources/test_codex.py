import pytest

from tests.events import MODEL, START
from tests.ingest.sources.support import FIXTURES, import_usage, stored, tokens, write


def line(kind, at, **payload):
    return {"timestamp": START + at, "type": kind, "payload": payload}


def usage(size):
    return {"input_tokens": size * 100, "cached_input_tokens": size * 10, "output_tokens": size}


def count(at, total, last=None):
    info = {"total_token_usage": usage(total), "last_token_usage": last and usage(last)}
    return line("event_msg", at, type="token_count", info=info)


def record(at, size):
    return line("token_usage_record", at, response_id=f"resp_{at:030}", usage=usage(size))


def begin(thread, at=0, **meta):
    return [line("session_meta", at, id=thread, **meta), line("turn_context", at, model=MODEL)]


@pytest.fixture
def read(project, tmp_path):
    """Imports each file in turn as it grows, a line at a time."""

    def run(*files):
        for number, lines in enumerate(files):
            for end in range(len(lines)):
                assert not import_usage(project, write(tmp_path / f"{number}.jsonl", *lines[: end + 1]))[1]
        return stored(project)

    return run


def outputs(requests):
    return [request.output for request in requests]


def test_real_rollouts_give_each_call_once(project):
    import_usage(project, FIXTURES / "codex")
    requests = stored(project)
    assert [tokens(request) for request in requests] == [(plain, 1000, 100, 30) for plain in (127, 128, 129, 132)]
    assert [request.verdict == "cold_start" for request in requests] == [True, False, True, True]
    assert all(r.call_id.startswith("resp_") and r.reasoning == 10 and r.cost for r in requests)


def test_only_a_new_running_total_is_a_call(read):
    limits = line("event_msg", 1, type="token_count", info=None)
    assert outputs(read([*begin("a"), limits, count(2, 5, 5), count(3, 5, 5), count(4, 10, 5), count(5, 17)])) == [
        5,
        5,
        7,
    ]


def test_a_total_that_starts_again_loses_nothing(read):
    assert outputs(read([*begin("a"), count(2, 5), count(3, 9), count(4, 5), count(5, 9, 4)])) == [5, 4, 5, 4]


def test_a_session_that_changes_version_counts_each_call_once(read):
    old, new, reversed_pair = [count(2, 1, 1)], [record(3, 2), count(3, 3, 2)], [count(6, 6, 3), record(6, 3)]
    assert outputs(read([*begin("a"), *old, *new, *reversed_pair, record(7, 9), record(8, 4), count(8, 10, 4)])) == [
        1,
        2,
        3,
        9,
        4,
    ]


def test_the_latest_model_and_tier_apply(read):
    settings = line(
        "event_msg", 3, type="thread_settings_applied", thread_settings={"model": "gpt-5.4", "service_tier": "flex"}
    )
    first, second = read([*begin("a"), count(2, 1, 1), settings, count(4, 2, 1)])
    assert (first.model, second.model, "flex" in second.reports) == (MODEL, "gpt-5.4", True)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("copied_at", [(100, 100), (2, 4), (103, 106)], ids=["restamped", "as written", "slowly"])
def test_a_forks_copied_history_is_not_counted(read, copied_at, step):
    parent = [*begin("a"), count(2, 1, 1), count(4, 3, 2), count(200, 10, 7)]
    copied = [count(copied_at[0], 1, 1), count(copied_at[1], 3, 2)]
    fork = [*begin("b", 100, forked_from_id="a"), *copied, count(110, 8, 5)]
    found = [(request.session_id, request.output) for request in read(*[parent, fork][::step])]
    assert found == [("a", 1), ("a", 2), ("b", 5), ("a", 7)]


def test_a_subagent_is_a_thread_and_its_turn_ids_say_which_calls_are_its_own(read):
    def uuid(time):
        return f"01900000-{time:04}-7000-8000-000000000000"

    source = {"subagent": {"thread_spawn": {"parent_thread_id": uuid(1)}}}
    copied = [*begin(uuid(1), 100), line("turn_context", 105, turn_id=uuid(2)), count(110, 1, 1)]
    own = [line("event_msg", 110, type="task_started", turn_id=uuid(4)), count(110, 3, 2)]
    (request,) = read([*begin(uuid(3), 100, source=source), *copied, *own])
    assert (request.session_id, request.thread, request.output) == (uuid(1), uuid(3), 2)


@pytest.mark.parametrize("step", [1, -1])
def test_records_and_counts_pair_up_when_they_are_not_adjacent(read, step):
    first, second = [[record(2, 1), record(3, 2)], [count(2, 1, 1), count(3, 3, 2)]][::step]
    assert outputs(read([*begin("a"), *first, *second])) == [1, 2]


def test_a_copied_record_with_a_short_response_id_counts_once(read):
    def short(at, output):
        return line("token_usage_record", at, response_id="resp_7", usage={"input_tokens": 9, "output_tokens": output})

    fork = [*begin("b", 100, forked_from_id="a"), short(105, 1), short(110, 2)]
    assert outputs(read([*begin("a"), short(2, 1)], fork)) == [1, 2]
