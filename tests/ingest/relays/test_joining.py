"""A relay's rows and the user's own records are one request each, in any order."""

from itertools import count, permutations

import pytest
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.ledger.pruning import prune
from ingest.models import Project
from tests.ingest.sources.support import stored, tokens
from tests.relays import MODEL, at, event, line, page, relay_id, row, usage

_names = count()


def figures(project):
    fields = (
        "call_id",
        "request_id",
        "timestamp",
        "provider",
        "status",
        "session_id",
        "cost",
        "spend",
        "cause",
        "lost",
    )
    return [(tokens(request), *(getattr(request, name) for name in fields)) for request in stored(project)]


@pytest.fixture
def in_any_order(take):
    def run(*files):
        results = []
        for order in permutations(files):
            project = Project.objects.create(name=f"order-{next(_names)}")
            for lines in (*order, order[0]):
                take(*lines, to=project, options=("--provider", "a-relay") if "success" in lines[0] else ())
            results.append(figures(project))
        for result in results:
            assert result == results[0]
        return stored(project)

    return run


def test_by_counts_and_time_with_a_clock_that_is_off(in_any_order):
    rows = [row(n, read=1000 * n, start=at(n) + 70) for n in range(4)]
    found = in_any_order([page(*rows)], [line(n, read=1000 * n) for n in range(4)])
    assert [(request.provider, request.session_id, request.cause) for request in found] == [
        ("a-relay", "cc", "agrees")
    ] * 4


def test_by_id_whatever_the_counts_and_time(in_any_order):
    (found,) = in_any_order([page(row(0, plain=9000, output=5000, start=at(5000)))], [event(0)])
    assert (tokens(found), found.cause, found.provider) == ((10, 40_000, 3000, 500), "higher_counts", "a-relay")


def test_a_transcript_the_client_and_the_log_are_one_call(in_any_order):
    (found,) = in_any_order([page(row(0))], [event(0)], [line(0)])
    assert (found.session_id, found.cause) == ("cc", "agrees")


def test_a_padded_row_joins_until_the_true_one_arrives(in_any_order):
    padded = row(1, read=48_000, output=600, start=at(0))
    (found,) = in_any_order([page(padded)], [line(0)])
    assert found.cause == "higher_counts"
    found = in_any_order([page(padded)], [line(0)], [page(row(0))])
    assert [(request.session_id, request.cause) for request in found] == [("", "agrees"), ("cc", "agrees")]


def test_like_calls_stay_as_many_as_they_were(in_any_order):
    rows = [row(n, start=at(0)) for n in range(5)]
    own = [event(n, timestamp=at(0), upstream_request_id=None) for n in range(4)]
    found = in_any_order([page(*rows[:2])], [page(*rows[2:])], own)
    assert sorted(request.request_id.startswith("own") for request in found) == [False] + [True] * 4


def test_a_burst_larger_than_one_round_is_all_joined(project, take):
    take(page(*(row(n, start=at(0)) for n in range(130))))
    take(*(event(n, timestamp=at(0), upstream_request_id=None) for n in range(130)))
    assert len(stored(project)) == 130


@pytest.mark.parametrize(
    "other", [{"start": at(100)}, {"changes": {"model_name": "claude-opus-4-8"}}, {"read": 9, "output": 70}]
)
def test_another_call_is_not_joined(in_any_order, other):
    assert len(in_any_order([page(row(0, **other))], [line(0)])) == 2


def test_the_log_completes_a_placeholder_or_a_stream_with_no_usage(in_any_order):
    own = [event(1, usage={}, upstream_request_id=None)]
    found = in_any_order([page(row(0), row(1))], [line(0, output=1, stop_reason=None)], own)
    assert [(tokens(request), request.cause, request.flags) for request in found] == [
        ((10, 40_000, 3000, 500), "agrees", 0)
    ] * 2


def test_one_api_leaves_out_claude_s_cached_tokens(in_any_order):
    logged = {"type": 2, "created_at": at(0) + 9, "elapsed_time": 9000, "model_name": MODEL, "request_id": "2026121"}
    logged |= {"prompt_tokens": 10, "completion_tokens": 500, "quota": 3765, "content": "倍率：1.50 × 1.00 × 5.00"}
    (found,) = in_any_order([{"success": True, "data": [logged]}], [line(0)])
    assert (found.cache_read, found.spend) == (40_000, 3765 * 20_000)


def test_a_failed_attempt_and_its_retry_are_one_call(in_any_order):
    failed = row(0, changes={"type": 5, "quota": 0, "created_at": at(0) + 1, "use_time": 1})
    (found,) = in_any_order([page(failed)], [page(row(0))], [line(0)])
    assert (found.status, found.cause) == ("ok", "agrees")


def test_any_of_its_ids_finds_the_call(take, api):
    take(line(0))
    take(page(row(0)))
    assert api(f"requests/{relay_id(0)}") == api(f"requests/{line(0)['message']['id']}")


def test_a_pruned_row_is_not_counted_again(project, take):
    take(line(0))
    take(page(row(0), row(9)))
    prune(project.pk, at(100) * 10**6)
    take(page(row(0), row(9)))
    assert not stored(project)


def test_a_row_with_no_shared_id_is_not_counted_after_its_call_was_pruned(project, take):
    take(line(0))
    prune(project.pk, at(100) * 10**6)
    take(page(row(0), row(1, output=70), row(50)))
    assert [request.request_id for request in stored(project)] == [relay_id(1), relay_id(50)]


def test_a_long_call_that_is_dated_by_its_end_joins(in_any_order):
    long = row(1, changes={"created_at": at(0) + 900, "use_time": 900})
    own = [line(0, start=at(0) + 4), line(1, start=at(0) + 895)]
    assert len(in_any_order([page(row(0), long)], own)) == 2


@pytest.mark.parametrize("own", [{"usage": None, "status": "error"}, {"usage": usage(output=400)}])
def test_a_call_whose_response_named_another_row_is_not_joined_on_a_likeness(in_any_order, own):
    found = in_any_order([page(row(1, start=at(0)))], [event(0, **own)])
    assert sorted(request.cause for request in found) == ["", "agrees"]


def test_importing_a_log_again_corrects_the_relay_s_name(project, take):
    take(line(0), options=())
    log = page(row(0), row(9), row(9, changes={"type": 5, "quota": 0}))
    for name in ("m-relay", "z-relay", "a-relay"):
        take(log, options=("--provider", name))
        assert [request.provider for request in stored(project)] == [name] * 2


def test_importing_a_log_again_corrects_its_unit(project, take):
    for quota, ticks_each in ((50_000, 200_000), (1_000_000, 10_000), (100_000, 100_000)):
        take(page(row(0)), options=("--provider", "a-relay", "--quota-per-dollar", quota))
        assert [request.spend for request in stored(project)] == [7695 * ticks_each]


@pytest.mark.parametrize("ahead", [8 * 3600, -300])
def test_a_wrong_clock_is_named_and_can_be_corrected(project, take, api, admin_client, ahead):
    take(*(line(n, read=1000 * n) for n in range(4)), options=())
    log = page(*(row(n, read=1000 * n, start=at(n) + ahead) for n in range(4)))
    take(log)
    (relay,) = api("relays/2026-12")["relays"]
    assert (len(stored(project)), relay["lookalike_requests"], relay["clock_ahead"]) == (8, 4, ahead)
    audit = admin_client.get(reverse("relay-audit"), {"month": "2026-12", "provider": "a-relay"})
    assert f"--clock-ahead {ahead}<" in audit.text
    take(log, options=("--provider", "a-relay", "--clock-ahead", ahead))
    (relay,) = api("relays/2026-12")["relays"]
    assert (len(stored(project)), relay["lookalike_requests"], relay["recorded_requests"]) == (4, 0, 4)


calls = st.tuples(st.integers(0, 40), st.sampled_from([500, 500, 600]), st.sampled_from([40_000, 44_000]))


@settings(max_examples=25)
@given(logged=st.lists(calls, min_size=1, max_size=4), own=st.lists(calls, min_size=1, max_size=4), pick=st.randoms())
def test_no_figure_depends_on_order(take, logged, own, pick):
    lines = [page(row(n, start=at(0) + late, output=out, read=read)) for n, (late, out, read) in enumerate(logged)]
    for n, (late, out, read) in enumerate(own):
        lines.append(event(n, timestamp=at(0) + late, usage=usage(output=out, read=read), upstream_request_id=None))
    results = []
    for _ in range(2):
        project = Project.objects.create(name=f"order-{next(_names)}")
        pick.shuffle(lines)
        for one in lines:
            take(one, to=project)
        results.append(figures(project))
    assert results[0] == results[1]
