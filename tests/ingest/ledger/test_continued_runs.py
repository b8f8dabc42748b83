"""The results of a Claude Agent SDK session, each of which carries the session's running total."""

from itertools import permutations

import pytest

from ingest.ledger import verify
from ingest.models import Project, Request
from tests.events import MODEL, RATES, START
from tokenbook_client.capture.events import event_of


def result(number, turn, total, helper=0, session="chat"):
    """The main loop reads ten times what it writes. `turn`, `total` and `helper` are output tokens."""
    by_model = {MODEL: {"inputTokens": 10 * total, "outputTokens": total, "contextWindow": 200_000, "costUSD": 0.1}}
    if helper:
        by_model["small"] = {"inputTokens": 10 * helper, "outputTokens": helper}
    body = {"type": "result", "session_id": session, "modelUsage": by_model}
    body["usage"] = {"input_tokens": 10 * turn, "output_tokens": turn}
    return {"request_id": f"r{number}", "timestamp": START + number, "response": event_of(body)["response"]}


def outputs(project):
    assert not verify.verify(project.pk).differences
    requests = Request.objects.filter(project=project).order_by("timestamp")
    assert [(r.cost, r.flags) for r in requests] == [(r.output * 300_000, 0) for r in requests]
    return [request.output for request in requests]


def test_each_result_counts_what_it_adds_in_any_order(send, set_prices):
    set_prices({"small": RATES})
    session = [result(1, 100, 100), result(2, 20, 150, helper=7), result(3, 0, 150, helper=7), result(4, 5, 155, 9)]
    for number, order in enumerate(permutations(session)):
        project = Project.objects.create(name=f"p{number}")
        for batch in (order[:1], order[1:3], order[3:], order[1:2]):
            send(*batch, to=project)
        assert outputs(project) == [100, 57, 0, 7]


@pytest.mark.parametrize("second", [result(2, 300, 300), result(2, 300, 350), result(2, 50, 150, session="other")])
def test_a_run_that_starts_its_own_total_counts_in_full(second, send, project):
    send(result(1, 100, 100), second)
    assert outputs(project) == [100, second["response"]["modelUsage"][MODEL]["outputTokens"]]


def test_under_one_request_id_the_last_result_stands(send, project):
    send(result(1, 100, 100), result(1, 50, 150))
    assert outputs(project) == [150]


def test_what_was_subtracted_outlasts_the_earlier_result(send, project):
    send(result(1, 100, 100), result(2, 50, 150))
    Request.objects.filter(request_id="r1").delete()
    send(result(2, 50, 150), result(3, 10, 160))
    assert [request.output for request in Request.objects.order_by("timestamp")] == [50, 10]
