import gzip
import json

import pytest
from django.core.management.base import CommandError

from ingest.sources.json_files import zstd
from tests.events import MODEL, event
from tests.ingest.sources.support import FIXTURES, SECRET, import_usage, rows, stored, write
from tokenbook_client.push.files import usage_lines

NO_ID = {"model": MODEL, "usage": {"prompt_tokens": 10, "completion_tokens": 1}, "user": "zoë"}
EVENTS = [event(None, at=1, user="zoë"), event("b", at=2), event(None, at=1, user="zoë")]
LINES = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in EVENTS)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(EVENTS).encode(),
        json.dumps(EVENTS, indent=2).encode("utf-8-sig"),
        "".join(json.dumps(one, indent=1) for one in EVENTS).encode(),
        gzip.compress(LINES.encode()),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.replace("\n", "\r\n").encode("utf-16"),
        LINES.strip().encode(),
    ],
    ids=["array", "indented", "objects", "gzip", "windows", "powershell", "no last line break"],
)
def test_events_read_the_same_however_they_are_saved(project, tmp_path, content):
    import_usage(project, write(tmp_path / "clean.jsonl", *EVENTS))
    clean = rows(project)
    (tmp_path / "saved").write_bytes(content)
    out, err = import_usage(project, tmp_path / "saved")
    assert (len(clean), rows(project), err) == (3, clean, "")
    assert "Reports of calls: 3. New requests in shop: 0." in out


def test_a_long_array_is_read_in_pieces(project, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([event(str(n), note=SECRET * 2000) for n in range(50)]))
    import_usage(project, tmp_path)
    assert len(stored(project)) == 50


@pytest.mark.parametrize("one", [NO_ID, {"response": NO_ID | {"id": "chatcmpl-42"}}])
def test_events_with_no_id_count_once_as_their_file_grows_or_is_mended(project, tmp_path, one):
    import_usage(project, write(tmp_path / "a.jsonl", one, {"usage": 5}, one))
    import_usage(project, write(tmp_path / "a.jsonl", one, event("mended"), one, one))
    assert len(stored(project)) == 4


def test_bad_lines_are_named_and_a_half_written_last_line_is_not(project, tmp_path):
    path = write(tmp_path / "a.jsonl", event("a"), event("b", timestamp=SECRET), event("c"))
    path.write_text(f"{SECRET}\n" + path.read_text() + json.dumps(event("d"))[:40])
    out, err = import_usage(project, path)
    assert [line.split(": ")[:2] for line in err.splitlines()] == [[f"{path}:1", "event"], [f"{path}:3", "timestamp"]]
    assert SECRET not in err and "could not be read: 2." in out
    assert [request.request_id for request in stored(project)] == ["a", "c"]


def test_a_broken_file_keeps_what_came_before_the_break_and_spoils_no_other(project, tmp_path):
    (tmp_path / "a.json").write_text(f"[\n{json.dumps(event('a'))},\n{{oops}}]")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(LINES.encode())[:30])
    write(tmp_path / "c.jsonl", event("c"))
    err = import_usage(project, tmp_path)[1]
    assert "a.json: line 3 is not JSON" in err and "b.jsonl.gz: " in err
    assert len(stored(project)) == 2


def test_other_files_in_a_folder_are_passed_over_but_a_named_one_is_refused(project, tmp_path):
    settings = write(tmp_path / "settings.json", {"theme": "dark"})
    assert "passed over, since they hold no usage: 1." in import_usage(project, tmp_path)[0]
    with pytest.raises(CommandError, match="Nothing was imported"):
        import_usage(project, settings)
    with pytest.raises(CommandError, match="no such file"):
        import_usage(project, tmp_path / "missing")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_agents_logs_saved_on_windows_read_the_same(project, new_project, tmp_path, encoding):
    for path in [*(FIXTURES / "claude").rglob("*.jsonl"), *(FIXTURES / "codex").iterdir()]:
        (tmp_path / path.name).write_text(path.read_text(), encoding, newline="\r\n")
    import_usage(project, FIXTURES / "claude", FIXTURES / "codex")
    import_usage(other := new_project(), tmp_path)
    assert rows(other) == rows(project)


def test_a_transcript_is_known_however_many_snapshots_it_starts_with(project, tmp_path):
    call = {"sessionId": "s", "requestId": "r", "message": {"model": "m", "usage": {"output_tokens": 5}}}
    write(tmp_path / "s.jsonl", *[{"type": "file-history-snapshot"}] * 300, call)
    import_usage(project, tmp_path)
    assert [request.output for request in stored(project)] == [5]


def test_a_packed_rollout_is_imported_and_pushed(project, new_project, tmp_path):
    for path in (FIXTURES / "codex").iterdir():
        (packed := tmp_path / f"{path.name}.zst").write_bytes(zstd.compress(path.read_bytes()))
        assert list(usage_lines(packed, pytest.fail)) == list(usage_lines(path, pytest.fail))
    (tmp_path / "cut.jsonl.zst").write_bytes(packed.read_bytes()[:4] + b"\xff" * 40)
    assert "cut.jsonl.zst: " in import_usage(project, tmp_path)[1]
    import_usage(other := new_project(), FIXTURES / "codex")
    assert rows(project) == rows(other) != []


def test_a_file_of_another_tools_counts_is_named_and_what_a_tool_fetched_is_left(project, tmp_path):
    write(tmp_path / "a.jsonl", event("a"))
    write(tmp_path / "gemini.json", {"sessionId": "s", "messages": [{"tokens": {"input": 5}}]})
    write(tmp_path / "chat/tool-results/fetched.json", event("b"))
    assert "gemini.json: no usage events" in import_usage(project, tmp_path)[1]
    assert [request.request_id for request in stored(project)] == ["a"]
