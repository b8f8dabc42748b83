"""Each case is read as `import_usage` reads it, and as a push of one line at a time."""

import pytest

from tests.ingest.sources.support import SECRET, reports_in
from tests.ingest.sources.test_claude_code import answer, with_message
from tests.ingest.sources.test_codex import begin, line


def user(content, **fields):
    return {"type": "user", "sessionId": "chat", "message": {"role": "user", "content": content}} | fields


def results(count, content=SECRET):
    return user([{"type": "tool_result", "content": content}] * count)


def notice(**fields):
    return answer(9, **fields) | {"message": {"model": "<synthetic>", "content": [], "usage": {"input_tokens": 0}}}


def signals(*lines):
    return [list(report.signals) for report in reports_in(lines)]


MCP = f"<command-name>/mcp</command-name>\n<command-args>{SECRET}</command-args>"
START_HOOK = {"hookEvent": "SessionStart", "stdout": SECRET}


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ([results(1, [{"type": "tool_reference", "tool_name": SECRET}])], ["tools_loaded"]),
        ([user(MCP)], ["tools_loaded"]),
        ([{"type": "system", "subtype": "local_command", "content": MCP}], ["tools_loaded"]),
        ([{"type": "attachment", "attachment": START_HOOK}], ["resumed"]),
        ([{"type": "progress", "data": START_HOOK}], ["resumed"]),
        ([notice()], ["resumed"]),
        ([{"type": "system", "subtype": "microcompact_boundary"}], ["history_trimmed"]),
        ([results(20), user(SECRET)], ["past_lookback"]),
        ([user("", thinkingMetadata={"level": level}) for level in ("none", "high")], ["setting_changed"]),
        ([results(20)], []),
        ([notice(isApiErrorMessage=True)], []),
        ([user(f"Why {MCP}?"), results(1, '[{"type": "tool_reference"}]'), results(1, [{"type": SECRET}])], []),
        ([{"type": "attachment", "attachment": {"hookEvent": "Stop"}}], []),
        ([results(30) | {"agentId": "another thread"}], []),
        ([user({"odd": 1}), user([1, None]), {"type": "user", "message": 5}, {"type": "progress", "data": 5}], []),
    ],
)
def test_what_a_transcript_logs_between_two_calls_is_a_signal_of_the_second_alone(between, expected):
    assert signals(answer(1), *between, answer(2), answer(3)) == [[], expected, []]


@pytest.mark.parametrize(("field", "expected"), [("version", "resumed"), ("effort", "setting_changed")])
def test_a_call_that_differs_from_the_one_before(field, expected):
    lines = [answer(1, **{field: "1"}), answer(2), answer(3, **{field: "2"}), answer(4, **{field: "2"})]
    assert signals(*lines) == [[], [], [expected], []]


def test_only_edits_that_the_api_applied_trim_the_history():
    edits = ([], [{"type": "clear_tool_uses_20250919"}])
    lines = [with_message(answer(n), context_management={"applied_edits": edits[n]}) for n in (0, 1)]
    assert signals(*lines) == [[], ["history_trimmed"]]


def test_the_blocks_of_every_line_of_an_answer_count_toward_the_lookback():
    call = with_message(answer(1), content=[{"type": "tool_use", "input": SECRET}])
    assert signals(*[call, results(1)] * 11, answer(2)) == [[], ["past_lookback"]]


def test_a_logged_hash_of_the_system_prompt_and_tools_is_the_calls_fingerprint(in_any_order):
    def request(name, shape):
        return {"type": "api-request", "sessionId": "chat", "id": name, "shapeHash": shape, "params": SECRET}

    lines = [request("1", "a"), answer(1, requestRef="1"), request("2", "b"), request("title", "c")]
    lines += [answer(2, requestRef="2"), answer(3)]
    assert [list(report.fingerprint.values()) for report in reports_in(lines)] == [["a"], ["b"], []]
    assert in_any_order(lines)[1].verdict == "prefix_changed"


def call(at, size, read, reasoning=0):
    usage = {"input_tokens": size, "cached_input_tokens": read, "reasoning_output_tokens": reasoning}
    return line("token_usage_record", at, response_id=f"resp_{at:030}", usage=usage | {"output_tokens": 900})


@pytest.mark.parametrize("prompt", ["user_message", "task_started"])
@pytest.mark.parametrize(
    ("reasoning", "read", "expected"), [(500, 19_968, ["reasoning_dropped"]), (500, 3456, []), (0, 19_968, [])]
)
def test_dropped_reasoning_is_named_only_where_the_read_ends_at_it(prompt, reasoning, read, expected):
    first = [call(1, 20_000, 0, reasoning), call(2, 60_000, 19_968, reasoning)]
    second = [line("event_msg", 3, type=prompt, message=SECRET), call(4, 60_000, read), call(5, 61_000, read)]
    assert signals(*begin("a"), *first, *second) == [[], [], expected, []]


def settings(**given):
    return line("event_msg", 2, type="thread_settings_applied", thread_settings=given)


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ([line("turn_context", 2, effort="high")], ["setting_changed"]),
        ([line("turn_context", 2, collaboration_mode={"mode": "plan", "settings": SECRET})], ["setting_changed"]),
        ([line("turn_context", 2, model="gpt-5.4")], ["setting_changed"]),
        ([settings(service_tier="priority")], ["setting_changed"]),
        ([line("event_msg", 2, type="thread_rolled_back", num_turns=1)], ["history_trimmed"]),
        (begin("a", 2), ["resumed"]),
        ([settings(service_tier="default"), line("turn_context", 2, cwd=SECRET)], []),
        ([line("turn_context", 2, effort="high"), line("turn_context", 2)], []),
    ],
)
def test_what_a_rollout_logs_between_two_calls_is_a_signal_of_the_second_alone(between, expected):
    assert signals(*begin("a"), call(1, 9, 0), *between, call(3, 9, 0), call(4, 9, 0)) == [[], expected, []]
