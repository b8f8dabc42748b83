import json
from itertools import permutations

import pytest

from ingest.calls import flags
from ingest.ledger.pruning import prune
from tests.events import MODEL, START
from tests.ingest.sources.support import FIXTURES, SECRET, import_usage, reports_in, rows, stored, tokens, write
from tokenbook_client.push.lines import trimmed


def answer(number, output=50, at=0, **fields):
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 2000, "cache_read_input_tokens": 0}
    message = {"id": f"msg_{number:024}", "model": MODEL, "content": SECRET, "usage": usage | {"output_tokens": output}}
    line = {"type": "assistant", "sessionId": "chat", "requestId": f"req_{number}", "timestamp": START + number + at}
    return line | {"message": message} | fields


def test_real_transcripts_give_each_call_once(project):
    import_usage(project, FIXTURES / "claude", "--user", "ada")
    found = [(r.uncached_input, r.session_id[:4], r.thread, r.verdict == "cold_start") for r in stored(project)]
    assert found == [
        (201, "dc08", "", True),
        (203, "dc08", "a215c98a26f6452b1", True),
        (202, "dc08", "", False),
        (204, "dc08", "", False),
        (211, "dc08", "", True),  # after the compaction
        (214, "b4a9", "", True),  # the fork's one call of its own
    ]
    first = stored(project)[0]
    assert (first.cost, first.user, first.request_id) == (41_280_000, "ada", "req_0114daa2d1931784d908e78d")


def test_transcripts_events_and_spans_of_the_same_calls_merge_in_any_order(post, new_project):
    exports = (FIXTURES / "claude_logs.jsonl").read_text().splitlines()
    sources = [
        lambda project: import_usage(project, FIXTURES / "claude"),
        lambda project: [post("/v1/logs", export, to=project) for export in exports],
        lambda project: post("/v1/traces", (FIXTURES / "claude_traces.json").read_text(), to=project),
    ]
    results = []
    for order in permutations(sources):
        project = new_project()
        for send in order:
            send(project)
        results.append(rows(project))
    assert all(result == results[0] for result in results)
    requests = stored(project)
    assert [r.uncached_input for r in requests] == [201, 203, 202, 204, 207, 208, 211, 214, None]
    assert [r.thread for r in requests if r.thread] == ["a215c98a26f6452b1", "compact", "compact"]
    assert {(r.cache_write_1h, r.billed_cost) for r in requests[:-1]} == {(400, None)}
    assert requests[-1].status == "error" and all(r.user for r in requests)


def test_the_transcripts_lifetime_split_stands_over_an_event_without_one(post, project):
    export = (FIXTURES / "claude_logs.jsonl").read_text().splitlines()[0]
    post("/v1/logs", export.replace("cache_creation_1h", "other").replace("cache_creation_5m", "other"))
    assert (tokens(stored(project)[0]), stored(project)[0].cache_write_1h) == ((201, 1000, 500, 30), None)
    import_usage(project, FIXTURES / "claude")
    assert stored(project)[0].cache_write_1h == 400


@pytest.mark.parametrize("step", [1, -1])
def test_both_sources_count_once_behind_a_gateway_that_drops_request_ids(post, project, step):
    export = (FIXTURES / "claude_gateway_logs.json").read_text()
    for send in [lambda: post("/v1/logs", export), lambda: import_usage(project, FIXTURES / "claude_gateway")][::step]:
        send()
        assert len(stored(project)) == 1
    assert stored(project)[0].call_id.startswith("msg_") and stored(project)[0].user


def test_two_events_of_one_size_with_no_ids_are_two_calls(post, project):
    export = (FIXTURES / "claude_gateway_logs.json").read_text()
    post("/v1/logs", export)
    post("/v1/logs", export.replace("T05:28", "T05:29"))
    assert len(stored(project)) == 2


def test_a_message_keeps_its_first_time_and_its_finished_usage(in_any_order):
    lines = [answer(1, output=1), answer(1, output=1, at=1), answer(1, output=90, at=2)]
    (request,) = in_any_order(lines[:1], lines)
    assert (request.output, request.timestamp) == (90, (START + 1) * 10**6)


@pytest.mark.parametrize("request_id", ["req_replayed", "req_1", None])
def test_a_sidechains_replay_yields_to_its_parent(in_any_order, request_id):
    side, other = {"isSidechain": True, "agentId": "a"}, {"isSidechain": True, "agentId": "b"}
    first = [answer(1, output=999, requestId=request_id, **side), answer(2, **side)]
    second = [answer(2, at=5, requestId="req_again", **other), answer(3, **other)]
    found = [(r.request_id, r.thread, r.output) for r in in_any_order([answer(1)], first, second)]
    assert found == [("req_1", "", 50), ("req_2", "a", 50), ("req_3", "b", 50)]


def test_a_resumed_sessions_copied_lines_count_once(in_any_order):
    copied = [answer(number, sessionId="resumed") for number in (1, 2, 3)]
    assert len(in_any_order([answer(1), answer(2)], copied)) == 3


def test_a_compaction_marks_only_its_own_threads_next_call(in_any_order):
    boundary = {"type": "system", "subtype": "compact_boundary", "sessionId": "chat"}
    notice = answer(9) | {"message": {"model": "<synthetic>", "usage": {"input_tokens": 1}}}
    lines = [answer(1), boundary, notice, answer(2, isSidechain=True), answer(3), answer(4)]
    assert [request.compacted for request in in_any_order(lines)] == [False, False, True, False]


def test_text_cut_in_the_middle_of_a_character_loses_no_call(project, tmp_path):
    lines = [
        json.dumps(answer(n)).encode().replace(SECRET.encode(), cut) for n, cut in enumerate((rb"\ud83d", b"\xe9"))
    ]
    (tmp_path / "chat.jsonl").write_bytes(b"\n".join(lines))
    assert import_usage(project, tmp_path)[1] == ""
    assert len(stored(project)) == 2


@pytest.mark.parametrize("step", [1, -1])
def test_pruning_between_the_two_sources_counts_nothing_twice(post, project, api, step):
    export = (FIXTURES / "claude_gateway_logs.json").read_text()
    sources = [lambda: post("/v1/logs", export), lambda: import_usage(project, FIXTURES / "claude_gateway")][::step]
    for send in sources * 2:
        send()
        prune(project.pk, 2**62)
    assert api("months/2027-01")["totals"]["requests"] == 1


def test_an_odd_name_or_number_loses_no_call(in_any_order):
    lines = [answer(1, agentId="planner\n"), answer(2, sessionId="s" * 300), answer(3, cost=float("nan"))]
    assert len(in_any_order(lines)) == 3


def with_message(line, **fields):
    return line | {"message": line["message"] | fields}


def with_usage(line, **counts):
    return with_message(line, usage=line["message"]["usage"] | counts)


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ([answer(1, 1), answer(1, 1, at=20)], "incomplete"),
        ([answer(1, 25, version="2.0.22")], "incomplete"),
        ([answer(1, 72, version="2.1.91")], "incomplete"),
        ([answer(1, 1), answer(1, 3)], "incomplete"),
        ([with_message(answer(1, 1), stop_reason="max_tokens")], "ok"),
        ([answer(1, 9), with_message(answer(1, 9), stop_reason="end_turn")], "ok"),
        ([answer(1, 2, version="2.0.22"), answer(1, 20, version="2.0.22")], "ok"),
        ([answer(1, 72, version="2.0.22")], "ok"),
        ([with_usage(answer(1, 9, version="2.1.39"), server_tool_use={"web_search_requests": 0})], "ok"),
        ([answer(1, 900, version="2.1.39")], "ok"),
    ],
)
def test_only_a_placeholder_output_count_is_flagged_incomplete(in_any_order, lines, status):
    (request,) = in_any_order(lines[:1], lines)
    assert (request.status, "incomplete" in flags.names(request.flags)) == (status, status == "incomplete")
    assert reports_in(lines)[-1].status == status


def test_a_placeholder_and_its_telemetry_count_once_behind_a_gateway(post, project, tmp_path):
    lines = map(json.loads, next((FIXTURES / "claude_gateway").iterdir()).read_text().splitlines())
    (line,) = [line for line in lines if line["type"] == "assistant"]
    import_usage(
        project, write(tmp_path / "a.jsonl", with_message(with_usage(line, output_tokens=1), stop_reason=None))
    )
    post("/v1/logs", (FIXTURES / "claude_gateway_logs.json").read_text())
    assert len(stored(project)) == 1


def progress(line, agent="a"):
    inner = {name: value for name, value in line.items() if name not in ("sessionId", "agentId", "isSidechain")}
    data = {"type": "agent_progress", "agentId": agent, "prompt": SECRET, "message": inner}
    return {"type": "progress", "sessionId": "chat", "timestamp": START + 99, "data": data}


@pytest.mark.parametrize("ids", [{}, {"requestId": None}], ids=["direct", "no request ids"])
def test_a_subagents_progress_counts_and_gives_way_to_its_own_file(in_any_order, ids):
    def call(number, output, at=0):
        return with_usage(answer(number, output, at, agentId="a", **ids), input_tokens=number)

    parent = [answer(1, **ids), *(progress(call(number, 2, at=0.5)) for number in (2, 2, 3))]
    alone = [(r.thread, r.output, r.status) for r in in_any_order(parent)]
    assert alone == [("", 50, "ok"), ("a", 2, "incomplete"), ("a", 2, "incomplete")]
    assert len(reports_in(parent)) == 3
    both = in_any_order(parent, [call(2, 300), call(3, 2), call(4, 400)])[1:]
    assert [(r.timestamp // 10**6 - START, r.timestamp % 10**6, r.output, r.status) for r in both] == [
        (2, 0, 300, "ok"),
        (3, 0, 2, "incomplete"),
        (4, 0, 400, "ok"),
    ]


@pytest.mark.parametrize("parent", ["a", "z"])
def test_a_forks_copied_calls_stay_with_the_session_that_made_them(in_any_order, parent):
    def fork(name, of, copied, own):
        lines = [answer(n, sessionId=name, forkedFrom={"sessionId": of, "messageUuid": "u"}) for n in copied]
        return [*lines, answer(own, sessionId=name)]

    original, child, grandchild = [answer(1, sessionId=parent)], fork("m", parent, [1], 2), fork("n", "m", [1, 2], 3)
    assert [r.session_id for r in in_any_order(child)] == [r.session_id for r in reports_in(child)] == [parent, "m"]
    assert [r.session_id for r in in_any_order(original, child, grandchild)] == [parent, "m", "n"]


@pytest.mark.parametrize("resumed", ["a", "z"])
def test_a_line_from_before_its_file_was_begun_is_a_copy(in_any_order, resumed):
    begun = {"type": "queue-operation", "sessionId": resumed, "timestamp": START + 5, "content": SECRET}
    copy = [begun, answer(1, sessionId=resumed), answer(6, sessionId=resumed)]
    assert [request.session_id for request in in_any_order([answer(1)], copy)] == ["chat", resumed]
    assert len(reports_in(copy)) == 2


def test_an_answer_with_no_counts_is_a_request_with_no_usage(in_any_order):
    def zeroed(number):
        return with_message(answer(number), usage={"input_tokens": 0, "output_tokens": 0})

    lines = [zeroed(1), zeroed(1), zeroed(2), answer(2), with_message(answer(3), usage=None)]
    assert [flags.names(request.flags) for request in in_any_order(lines)] == [["no_usage"], [], ["no_usage"]]
    assert len(reports_in(lines)) == 5


def test_counts_under_another_providers_names_are_read(in_any_order):
    (request,) = in_any_order([with_message(answer(1), usage={"prompt_tokens": 70, "completion_tokens": 2})])
    assert (request.uncached_input, request.output, request.status) == (70, 2, "ok")


@pytest.mark.parametrize(
    "line",
    [
        answer(2, type="side-call"),
        {"type": "side-call", "sessionId": "chat", "usage": {"input_tokens": 5}},
        {"type": "event_msg", "payload": {"type": "side_call", "usage": {"input_tokens": 5}}},
        {"type": "side_call", "payload": {"usage": {"input_tokens": 5}}},
        {"type": "token_usage_record", "payload": {"usage": {"prompt_tokens": 5}}},
        {"type": "token_usage_record", "payload": {"usage": {"input_tokens": 1.5, "output_tokens": 1}}},
    ],
)
def test_a_line_whose_counts_are_not_understood_is_named(project, post, tmp_path, line):
    err = import_usage(project, write(tmp_path / "a.jsonl", answer(1), line))[1]
    assert "a.jsonl:2: " in err and "not read" in err
    pushed = post("/api/v1/agent-logs", json.dumps({"lines": [trimmed(answer(1)), trimmed(line)]})).json()
    assert [rejection["index"] for rejection in pushed["rejected"]] == [1]


def test_an_id_or_a_label_that_is_no_text_loses_no_call():
    lines = [answer(1, sessionId=7, agentId=8, requestId=9), with_message(answer(2, sessionId=[], isSidechain=0), id=5)]
    lines.append({"type": "token_usage_record", "payload": {"response_id": 3, "usage": {"input_tokens": 5}}})
    found = [(report.session_id, report.thread) for report in reports_in(lines, "file")]
    assert found == [("7", "8"), ("file", ""), ("file", "")]


def test_a_fork_may_name_its_parent_by_a_number():
    assert [report.session_id for report in reports_in([answer(1, sessionId=8, forkedFrom={"sessionId": 7})])] == ["7"]


def test_importing_again_flags_a_placeholder_that_was_stored_as_complete(project, send, tmp_path):
    lines = [answer(1, output=2), answer(2, output=500)]
    for line in lines:  # as 0.1.0 reported them
        ids = {"request_id": line["requestId"], "upstream_request_id": line["requestId"], "session_id": "chat"}
        body = {name: line["message"][name] for name in ("model", "usage")}
        send(
            ids
            | {"response": body, "timestamp": line["timestamp"], "streamed": True, "tags": {"service": "claude-code"}}
        )
    import_usage(project, write(tmp_path / "chat.jsonl", *lines))
    assert [bool(request.flags & flags.INCOMPLETE) for request in stored(project)] == [True, False]
