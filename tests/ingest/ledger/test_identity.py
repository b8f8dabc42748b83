"""One call is one row: never two, and never none."""

from itertools import count, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.ledger import store
from ingest.ledger.pruning import prune
from ingest.ledger.verify import verify
from ingest.models import DailyRollup, Project, Request
from tests.events import MODEL, START, event

LONG, OTHER = "msg_" + "a" * 24, "msg_" + "b" * 24
HOUR = 3600
numbers = count()


def answer(request_id, response_id=LONG, uncached=100, output=100, created=None, **fields):
    made = event(request_id, uncached, output=output, **fields)
    body = {"id": response_id, "model": MODEL, "created": created, "usage": made.pop("usage")}
    return made | {"response": body}


def calls(project):
    assert not verify(project.pk).differences
    entries = store.entries(Request.objects.filter(project=project))
    return sorted((entry.input, entry.output, entry.user, sorted(entry.ids)) for entry in entries)


def totals(project):
    days = DailyRollup.objects.filter(project=project)
    return [sum(days.values_list(name, flat=True)) for name in ("requests", "uncached_input", "output")]


@pytest.fixture
def new_project(project):
    return lambda: Project.objects.create(name=f"p{next(numbers)}")


@pytest.fixture
def in_any_order(send, new_project):
    """Sends events together, and singly in every order, all twice. Returns the calls, which must not vary."""

    def run(*events):
        results = []
        for batches in [[events], *([[one] for one in order] for order in permutations(events))]:
            project = new_project()
            for _ in range(2):
                for batch in batches:
                    send(*batch, to=project)
                results.append(calls(project))
        assert all(result == results[0] for result in results)
        return results[0]

    return run


def test_usage_and_a_response_under_one_request_id_are_one_call(in_any_order):
    assert in_any_order(event("r", user="ada"), answer("r")) == [(100, 100, "ada", [LONG, "r"])]


def test_they_agree_in_any_format(in_any_order):
    chat = {"prompt_tokens": 600, "prompt_tokens_details": {"cached_tokens": 500}, "completion_tokens": 100}
    assert len(in_any_order(event("r", usage=chat), answer("r", read=500))) == 1


def test_usage_joins_the_retry_whose_counts_it_has(in_any_order):
    found = in_any_order(answer("r", output=7), answer("r", OTHER), event("r", user="ada"))
    assert [call[1:3] for call in found] == [(7, ""), (100, "ada")]


def test_an_attempt_with_other_counts_or_none_stays_apart(in_any_order):
    assert len(in_any_order(event("r", output=7), answer("r"))) == 2
    assert len(in_any_order({"request_id": "r", "timestamp": START, "status": "error"}, answer("r"))) == 2


@pytest.mark.parametrize(("answered", "rows"), [(100, 1), (1, 2)])
def test_a_partial_report_follows_the_full_one(in_any_order, answered, rows):
    assert len(in_any_order(event("r", output=1), event("r"), answer("r", output=answered))) == rows


def test_a_providers_request_id_joins_a_log_to_the_apps_report(in_any_order):
    assert len(in_any_order(event("req_1"), answer(None, upstream_request_id="req_1"))) == 1


REUSED = {
    "an hour apart": [answer(f"r{n}", uncached=100 + n, at=n * HOUR) for n in range(4)],
    "with no request ids": [answer(None, uncached=100 + n, at=n * HOUR) for n in range(3)],
    "one prompt, other answers": [answer(f"r{n}", output=100 + n, at=n * HOUR) for n in range(3)],
    "one prompt, no request ids": [answer(None, output=100 + n, at=n * HOUR) for n in range(3)],
    "in one second": [answer(f"r{n}", uncached=100 + n, output=50 + n) for n in range(3)],
    "with no times": [answer(f"r{n}", uncached=100 + n, output=50 + n, timestamp=None) for n in range(2)],
    "a short id in one second": [answer(None, "chatcmpl-42", output=n + 1, created=START) for n in range(3)],
}


@pytest.mark.parametrize("events", REUSED.values(), ids=REUSED)
def test_calls_that_plainly_differ_are_not_merged_by_a_reused_id(in_any_order, events):
    assert len(in_any_order(*events)) == len(events)


def test_calls_that_were_merged_are_parted_once_their_id_proves_reused(in_any_order):
    assert len(in_any_order(*(answer(f"r{n}", uncached=100 + n, at=at) for n, at in enumerate((0, 5, HOUR))))) == 3


def test_five_requests_with_one_id_and_equal_counts_are_five_calls(send, project):
    for n in [*range(60), *range(60)]:
        send(answer(f"r{n}", at=n * 60))
    assert len(calls(project)) == 60


@pytest.mark.parametrize(("ours", "theirs"), [({"user": "ada"}, {"user": "bo"}), ({"output": 1}, {"output": 1})])
def test_equal_calls_in_one_second_stay_apart_unless_their_counts_are_telling(in_any_order, ours, theirs):
    assert len(in_any_order(answer("a", **ours), answer("b", at=1, **theirs), answer("c", uncached=7, at=HOUR))) == 3


def test_other_times_and_counts_part_calls_that_have_no_request_ids(in_any_order):
    assert len(in_any_order(*(answer(None, uncached=100 + n, output=50 + n, at=n * 60) for n in range(3)))) == 3


def test_a_busy_relay_with_one_id_loses_no_call(send, project):
    for n in range(30):
        send(answer(None, uncached=100 + n, at=n))
    assert len(calls(project)) == 30


def test_an_app_and_its_gateway_still_agree_under_a_reused_id(in_any_order):
    gateway = answer("gateway", at=1, user="ada")
    found = in_any_order(answer("app"), gateway, answer("later", uncached=200, at=HOUR))
    assert [call[:3] for call in found] == [(100, 100, "ada"), (200, 100, "")]


@pytest.mark.parametrize(
    "other",
    [
        answer("gateway", at=8 * HOUR),
        answer("gateway", uncached=90, at=1),
        answer("gateway", output=1, at=1, status="incomplete"),
        answer(None, uncached=90, output=90),
        answer("app", uncached=5000, output=900, at=1),
    ],
)
def test_two_views_of_one_call_may_differ_in_one_way(in_any_order, other):
    assert len(in_any_order(answer("app"), other)) == 1


def test_every_id_that_was_sent_finds_its_request(send, api):
    send(answer("app", upstream_request_id="up-1"), answer("mine", "chatcmpl-917", at=60))
    send(answer("gateway", at=1, upstream_request_id="up-2"))
    for name in ("app", "gateway", "up-1", "up-2", LONG, "mine", "chatcmpl-917"):
        (found,) = api("requests", q=name)["results"]
        assert api(f"requests/{name}") == found


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("events", "expected"),
    [([event("r"), answer("r")], 1), ([event("r", output=7), answer("r")], 2), *((e, len(e)) for e in REUSED.values())],
)
def test_pruning_in_between_changes_no_count(send, project, events, expected, step):
    for one in events[::step] * 2:
        send(one)
        prune(project.pk, 2**62)
    assert totals(project)[0] == expected


def test_a_call_that_is_reported_without_end_keeps_a_bounded_row(send, project):
    send(*(answer(None, at=n) for n in range(500)))
    assert len(Request.objects.get().reports) < 30_000


@st.composite
def reports(draw):
    def pick(*options):
        return draw(st.sampled_from(options))

    number = pick(0, 1, 2, 3)
    facts = {"uncached": 100 + number, "output": 10 + number, "at": number * HOUR + pick(0, 1)}
    response_id = pick(LONG, f"msg_{number:024}") if number < 2 else LONG
    request_id = pick(f"app-{number}", f"gateway-{number}")
    return answer(request_id, response_id, **facts) if pick(True, True, False) else event(request_id, **facts)


@settings(max_examples=60)
@given(st.lists(reports(), min_size=2, max_size=7), st.randoms())
def test_any_order_gives_the_same_totals(send, new_project, events, random):
    together, singly = new_project(), new_project()
    send(*events, to=together)
    for one in random.sample(events * 2, len(events) * 2):
        send(one, to=singly)
    assert totals(singly) == totals(together) and not verify(singly.pk).differences
