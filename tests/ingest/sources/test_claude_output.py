"""What `claude -p` prints."""

import json
from itertools import permutations

import pytest

from ingest.calls import flags
from tests.ingest.sources.support import FIXTURES, SECRET, import_usage, reports_in, rows, stored, tokens, write
from tokenbook_client.push.files import usage_lines

PRINTED = FIXTURES / "claude_print"
SONNET, HAIKU = "claude-sonnet-4-6", "claude-haiku-4-5"


def sums(requests):
    return tuple(sum(count or 0 for count in column) for column in zip(*map(tokens, requests), strict=True))


def calls(*numbers):
    """What the mock reported for those calls."""
    count = len(numbers)
    return 200 * count + sum(numbers), 1000 * count, 500 * count, 300 * count + sum(numbers)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["1-subagent.jsonl"], calls(1, 2, 3, 4)),
        (["2-resumed.json"], calls(1, 2, 3, 4, 5)),
        (["3-resumed.jsonl"], calls(6)),
        (["two-turns.jsonl"], calls(13, 14, 15, 16)),
        (["verbose.json"], calls(11, 12)),
        (["1-subagent.jsonl", "3-resumed.jsonl"], calls(1, 2, 3, 4, 6)),
    ],
)
def test_real_runs_add_up_to_what_was_billed(project, names, expected):
    for _ in range(2):
        assert not import_usage(project, *(PRINTED / name for name in names))[1]
        assert sums(stored(project)) == expected
    assert sum(request.cache_write_1h or 0 for request in stored(project)) == expected[2] * 4 // 5
    assert {name for request in stored(project) for name in flags.names(request.flags)} <= {"incomplete"}


@pytest.mark.parametrize("path", sorted(PRINTED.glob("*.json*")), ids=lambda path: path.name)
def test_a_push_reads_the_same(path):
    text = path.read_text()
    lines = json.loads(text) if text.startswith("[") else list(map(json.loads, text.splitlines()))
    assert reports_in(lines) == reports_in([line for _, line in usage_lines(path, pytest.fail)]) != []


def test_printed_runs_give_way_to_the_sessions_transcripts(project, new_project):
    import_usage(project, PRINTED / "transcripts")
    assert sums(stored(project)) == calls(1, 2, 3, 4, 5, 6)
    for order in permutations(("transcripts", "1-subagent.jsonl", "2-resumed.json")):
        other = new_project()
        for name in (*order, "3-resumed.jsonl"):
            import_usage(other, PRINTED / name)
        assert rows(other) == rows(project)


def test_a_runs_only_call_takes_its_output_from_the_result(project):
    assert "dated now, since their log gives no time" in import_usage(project, PRINTED / "older.jsonl")[0]
    (request,) = stored(project)
    assert (request.output, request.cost, request.flags, request.session_id) == (500, 412_590_000, 0, "headless-open")


def said(number, size, model=SONNET, **fields):
    usage = {"input_tokens": size, "output_tokens": 1}
    message = {"id": f"msg_{number:024}", "model": model, "content": SECRET, "usage": usage}
    return {"type": "assistant", "session_id": "run", "message": message} | fields


def result(size, output, models=None, **fields):
    line = {"type": "result", "session_id": "run", "result": SECRET, "total_cost_usd": 9}
    by_model = {
        model: {"inputTokens": n, "outputTokens": out, "costUSD": 9} for model, (n, out) in (models or {}).items()
    }
    return line | {"usage": {"input_tokens": size, "output_tokens": output}, "modelUsage": by_model or None} | fields


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([result(10, 20, {f"{SONNET}[1m]": (10, 20), HAIKU: (5, 7)})], {SONNET: (10, 20), HAIKU: (5, 7)}),
        ([result(10.0, "20", {SONNET: (10.0, "20")})], {SONNET: (10, 20)}),
        ([said(1, 10), said(2, 30), result(40, 99)], {SONNET: (40, 99)}),
        ([said(1, 10), said(2, 30, HAIKU, parent_tool_use_id="t"), result(10, 99)], {SONNET: (10, 99), HAIKU: (30, 1)}),
        (
            [said(1, 10, "glm-4.6"), result(10, 99, {SONNET: (10, 99), HAIKU: (50, 7)})],
            {"glm-4.6": (10, 99), HAIKU: (50, 7)},
        ),
        ([result(10, 20, {SONNET: (10, 20)}), result(15, 30, {SONNET: (25, 50)})], {SONNET: (25, 50)}),
        ([result(10, 20, {SONNET: (10, 20)}), result(15, 30, {SONNET: (15, 30)})], {SONNET: (25, 50)}),
        ([result(10, 20, {SONNET: (10, 20)}, session_id=name) for name in "ab"], {SONNET: (20, 40)}),
        ([result(10, 20, {SONNET: (total, total)}, result_index=0) for total in (30, 70)], {SONNET: (70, 70)}),
        ([said(1, 10), result(10, 20, {SONNET: (500, 900)}, result_index=0)], {SONNET: (10, 20)}),
    ],
    ids=[
        "a result alone",
        "counts that are no integers",
        "no totals by model",
        "a subagent outside the totals",
        "a relay's own name",
        "totals that run on",
        "totals that start again",
        "two sessions",
        "totals of a whole session",
        "a resumed run",
    ],
)
def test_each_model_gets_its_own_tokens_once(project, tmp_path, lines, expected):
    for _ in range(2):
        assert not import_usage(project, write(tmp_path / "out.jsonl", *lines))[1]
    found = {model: sums([r for r in stored(project) if r.model == model])[::3] for model in expected}
    assert found == expected and {request.model for request in stored(project)} == set(expected)
    assert reports_in(lines)


@pytest.mark.parametrize("last", [result(5, 20), result(0, 0), {"type": "result", "session_id": "run", "cost_usd": 1}])
def test_a_result_that_cannot_be_used_is_named(project, tmp_path, last):
    err = import_usage(project, write(tmp_path / "out.jsonl", said(1, 10), last))[1]
    assert "out.jsonl:2: this result" in err
    assert [request.status for request in stored(project)] == ["incomplete"]


def test_a_total_is_not_priced_as_one_long_request_and_its_doubts_are_flagged(project, tmp_path):
    model = "claude-sonnet-4-5"
    doubtful = {"inputTokens": 1, "outputTokens": 1, "cacheCreationInputTokens": 10, "newKindOfTokens": 5}
    line = result(10**6, 0, {model: (10**6, 0)})
    line["modelUsage"][HAIKU] = doubtful
    import_usage(project, write(tmp_path / "out.json", line))
    found = {request.model: request for request in stored(project)}
    assert found[model].cost == 3 * 10**10
    assert flags.names(found[HAIKU].flags) == ["assumed_rate", "unread_usage"]
