import json
from itertools import permutations

import pytest

from tests.ingest.sources.support import FIXTURES, SECRET, import_usage, numbers, reports_in, rows, stored, write

SESSION, SUBAGENT = "8e8d7254-8d3b-40f4-b1ec-4c26835face0", "fb5265ee-c044-4c3e-89d0-ae971119291e"
HEADER = {"sessionId": "chat", "projectHash": "f" * 64}


def answer(n, **fields):
    tokens = {"input": 9000 + 100 * n, "output": 20 + n, "cached": 4096, "thoughts": 70, "tool": 0}
    tokens["total"] = tokens["input"] + tokens["output"] + 70
    line = {"id": f"m{n}", "timestamp": f"2026-12-01T10:{n:02}:00Z", "type": "gemini", "content": SECRET}
    return line | {"thoughts": [{"subject": SECRET}], "tokens": tokens, "model": "gemini-2.5-flash"} | fields


def test_a_real_chat_gives_each_call_once_and_its_subagent_a_thread(project):
    for _ in range(2):
        assert not import_usage(project, FIXTURES / "gemini")[1]
    requests = stored(project)
    assert numbers(requests) == [1, 2, 3, 23, 24]
    assert [request.thread for request in requests] == ["", SUBAGENT, SUBAGENT, "", ""]
    assert {(r.session_id, r.provider, r.cost > 0, r.flags) for r in requests} == {(SESSION, "google", True, 0)}


def test_chats_and_telemetry_are_the_same_calls_in_either_order(post, new_project):
    def send_telemetry(project):
        post("/v1/logs", (FIXTURES / "gemini_logs.json").read_text(), to=project)

    def import_chats(project):
        import_usage(project, FIXTURES / "gemini", "--user", "ada", "--provider", "a-relay")

    results = []
    for order in permutations((send_telemetry, import_chats)):
        project = new_project()
        for step in order * 2:
            step(project)
        results.append(rows(project))
    requests = stored(project)
    assert results[0] == results[1] and numbers(requests) == [1, 2, 3, 23, 24]
    assert [request.thread for request in requests] == ["", SUBAGENT, SUBAGENT, "", ""]
    assert {(r.user, r.provider, r.latency_ms > 0) for r in requests} == {("ada", "a-relay", True)}


@pytest.mark.parametrize("indent", [None, 2])
def test_an_old_document_and_the_lines_that_it_became_count_once(project, tmp_path, indent):
    prompt = {"id": "u", "type": "user", "content": SECRET}
    (tmp_path / "a.json").write_text(json.dumps(HEADER | {"messages": [prompt, answer(1), answer(2)]}, indent=indent))
    write(tmp_path / "a.jsonl", HEADER, prompt, answer(2), {"$set": {"messages": [answer(2), answer(3)]}})
    write(tmp_path / "b.jsonl", HEADER | {"sessionId": "other"}, answer(1, timestamp="2026-12-02T10:00:00Z"))
    (tmp_path / "logs.json").write_text(json.dumps([{"sessionId": "chat", "type": "user", "message": SECRET}]))
    assert not import_usage(project, tmp_path)[1]
    assert numbers(stored(project)) == [1, 2, 3, 1]


def test_rewritten_and_rewound_answers_count_once_and_name_a_cause():
    lines = [HEADER, answer(1, tokens=None), answer(1), answer(1, toolCalls=[{"args": SECRET}]), {"$rewindTo": "m1"}]
    lines += [answer(1), answer(2), {"$set": {"sessionId": "chat", "summary": SECRET}}, answer(3), answer(4)]
    assert [report.signals for report in reports_in(lines)] == [(), ("history_trimmed",), ("resumed",), ()]


def test_the_prompt_of_a_built_in_tool_is_input(project, tmp_path):
    tokens = {"input": 100, "output": 5, "cached": 0, "thoughts": 0, "tool": 40, "total": 145}
    import_usage(project, write(tmp_path / "a.jsonl", HEADER, answer(1, tokens=tokens)))
    assert [(r.uncached_input, r.output, r.flags) for r in stored(project)] == [(140, 5, 0)]
