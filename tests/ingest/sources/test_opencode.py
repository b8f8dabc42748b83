import json
import sqlite3
from contextlib import closing

import pytest

from ingest.calls import flags
from tests.events import MODEL, START
from tests.ingest.sources.support import FIXTURES, SECRET, import_usage, numbers, reports_in, stored, tokens, write

STORES = FIXTURES / "opencode"


def database(path, version):
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"PRAGMA journal_mode = WAL; {(STORES / f'{version}.sql').read_text()}")
    return closing(connection)


def counts(input=100, output=30, reasoning=0, read=0, write=0, **total):
    return {"input": input, "output": output, "reasoning": reasoning, "cache": {"read": read, "write": write}} | total


def message(n, **fields):
    info = {"id": f"msg_{n:026}", "sessionID": "ses_1", "role": "assistant", "providerID": "anthropic"}
    return info | {"modelID": MODEL, "time": {"created": (START + n) * 1000}, "tokens": counts(100 + n)} | fields


def export(*messages, version="1.19.5", parts=()):
    listed = [{"info": info, "parts": [{"type": "text", "text": SECRET}, *parts]} for info in messages]
    return {"info": {"id": "ses_1", "version": version, "title": SECRET}, "messages": listed}


@pytest.mark.parametrize(("version", "calls"), [(1, [26, 27, 28, 29]), (2, [30, 32, 33, 34])])
def test_a_database_in_use_gives_each_call_once_though_a_fork_copied_them(project, tmp_path, version, calls):
    with database(tmp_path / "opencode.db", version):
        for _ in range(2):
            assert not import_usage(project, tmp_path)[1]
    first, subagent, second, forked = requests = stored(project)
    assert numbers(requests) == calls
    assert first.session_id == subagent.session_id == second.session_id != forked.session_id
    assert [bool(request.thread) for request in requests] == [False, True, False, False]
    assert {(r.provider, r.model, r.cost > 0) for r in requests} == {("myrelay", "gpt-5.4", True)}
    assert 300 < second.latency_ms < 500


def test_the_json_files_of_an_old_version_have_the_reasoning_inside_the_output(project):
    assert not import_usage(project, STORES / "storage")[1]
    requests = stored(project)
    assert numbers(requests) == [36, 38, 40] and len({request.session_id for request in requests}) == 1
    assert [bool(request.thread) for request in requests] == [False, True, False]


def test_messages_that_an_upgrade_copied_count_once(project, tmp_path):
    with database(tmp_path / "opencode.db", 1) as store:
        for file in STORES.glob("storage/message/*/*"):
            store.execute("INSERT INTO message VALUES (?, ?, 1, 1, ?)", (file.stem, file.parent.name, file.read_text()))
            store.execute("INSERT OR IGNORE INTO session (id, version) VALUES (?, '1.1.53')", [file.parent.name])
        copied = "SELECT id, session_id, 'assistant', 1, 1, 1, json_remove(data, '$.role') FROM message"
        store.execute(f"INSERT INTO session_message {copied}")
    import_usage(project, tmp_path, STORES / "storage")
    assert numbers(stored(project)) == [26, 27, 28, 29, 36, 38, 40]


@pytest.mark.parametrize(
    ("version", "provider", "given"),
    [
        ("1.19.5", "openai", counts(100, 20, 10, 50, total=180)),
        ("local", "openai", counts(100, 20, 10, 50)),
        ("1.3.10", "openai", counts(100, 30, 10, 50, total=180)),
        ("1.1.0", "openai", counts(100, 20, 10, 50, total=180)),  # continued by a later version
        ("1.1.0", "openai", counts(100, 30, 10, 50)),
        ("1.1.0", "google", counts(100, 20, 10, 50)),
        ("1.3.5", "anthropic", counts(150, 30, 0, 50, total=230)),
        ("1.0.10", "openai", counts(150, 30, 10, 50)),
        ("1.0.10", "anthropic", counts(100, 30, 0, 50)),
    ],
)
def test_every_versions_counts_give_the_same_buckets(project, tmp_path, version, provider, given):
    import_usage(
        project, write(tmp_path / "a.json", export(message(1, providerID=provider, tokens=given), version=version))
    )
    assert [(tokens(r), r.flags & flags.INCONSISTENT_USAGE) for r in stored(project)] == [((100, 50, 0, 30), 0)]


def test_each_step_is_a_call_and_the_message_repeats_the_last(in_any_order):
    steps = [{"type": "step-finish", "tokens": counts(size)} for size in (50, 101)]
    requests = in_any_order([export(message(1), parts=steps)], [message(1)], [message(1, tokens=counts(0, 0))])
    assert [request.uncached_input for request in requests] == [50, 101]


def test_a_message_with_no_counts_is_a_call_only_once_it_has_ended():
    endings = [{}, {"finish": "stop"}, {"error": {"name": "APIError", "data": SECRET}}]
    endings.append({"error": {"name": "MessageAbortedError"}})
    reports = reports_in([export(*(message(n, tokens=counts(0, 0), **end) for n, end in enumerate(endings)))])
    assert [(report.status, report.usage) for report in reports] == [("ok", {}), ("error", {}), ("incomplete", {})]


def test_a_summary_is_a_call_of_its_own_and_the_next_starts_cold():
    second = {"id": "msg_2", "type": "compaction", "summary": SECRET, "model": {"id": MODEL}, "tokens": counts()}
    lines = [export(message(1, summary=True), message(2), message(3)), {"info": {"id": "ses_1"}, "messages": [second]}]
    found = [(report.thread, report.compacted) for report in reports_in([*lines, message(5)])]
    assert found == [("compaction", False), ("", True), ("", False), ("compaction", False), ("", True)]


def test_what_cannot_be_read_is_named_and_spoils_nothing_else(project, tmp_path):
    with database(tmp_path / "opencode.db", 1) as store:
        for data in ('{"role": "assistant", "tok', json.dumps(message(1, tokens=counts("many")))):
            store.execute("INSERT INTO message VALUES (?, 'ses_1', 2e12, 2e12, ?)", (str(len(data)), data))
    with closing(sqlite3.connect(tmp_path / "opencode-other.db")) as other:
        other.execute("CREATE TABLE notes (a)")
    complaints = import_usage(project, tmp_path)[1]
    assert all(cause in complaints for cause in ("not JSON", "no such table"))
    odd, *others = stored(project)
    assert odd.flags & flags.INCONSISTENT_USAGE and numbers(others) == [26, 27, 28, 29]
