import json
import random
import shutil
from collections import Counter

import pytest

from bench.transcripts import BUCKETS, Logs
from tests.client.loopback import Loopback, Reply
from tests.ingest.sources.support import FIXTURES, SECRET, import_usage, rows, stored
from tokenbook_client.push import upload
from tokenbook_client.push.command import main


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    made = Logs(tmp_path, turns=8)
    for _ in range(4):
        made.claude_session()
        made.codex_session()
    return made


def test_generated_logs_add_up_in_any_file_order(logs, project, new_project):
    import_usage(project, logs.home)
    totals = Counter(requests=len(stored(project)))
    for request in stored(project):
        totals.update({bucket: getattr(request, bucket) or 0 for bucket in BUCKETS})
    assert totals == logs.truth["claude"] + logs.truth["codex"]
    files, other = sorted(logs.home.rglob("*.jsonl")), new_project()
    for file in random.Random(1).sample(files, len(files)):
        import_usage(other, file)
    assert rows(other) == rows(project)


def test_pushing_in_small_parts_gives_the_rows_that_importing_does(logs, server, monkeypatch):
    shutil.copytree(FIXTURES / "claude", logs.home / ".config/claude/projects")
    shutil.copytree(FIXTURES / "codex", logs.home / ".codex/archived_sessions")
    key, pushed = server.keys("pushed")
    monkeypatch.setattr(upload, "PART_SIZE", 3)
    assert main(["push", "--url", server.url, "--key", key, "--user", "ada"]) == 0
    server.manage("import_usage", logs.home, "--project", "imported", "--user", "ada")
    imported = server.manage("create_key", "imported", "--scope", "read")

    def requests(read_key):
        found = server.get(read_key, "requests", limit=1000)["results"]
        return sorted((request | {"project": ""} for request in found), key=lambda request: request["request_id"])

    assert requests(pushed) == requests(imported)
    assert len(requests(pushed)) == sum(truth["requests"] for truth in logs.truth.values()) + 10


def test_no_text_or_path_leaves_the_machine(logs, capsys):
    assert main(["push", "--dry-run", str(logs.home), str(FIXTURES / "claude"), str(FIXTURES / "codex")]) == 0
    sent = capsys.readouterr().out
    assert "input_tokens" in sent and SECRET not in sent and "/home" not in sent


def test_a_busy_server_is_tried_again_and_a_wrong_key_is_not(monkeypatch, capsys):
    monkeypatch.setattr(upload, "backoff", lambda _: 0)
    with Loopback() as mock:
        done = Reply({"accepted": 1, "rejected": [{"index": 0, "error": "why"}], "state": {}}, 202)
        mock.will(Reply({}, 503), done, Reply({"detail": "This key is unknown or revoked."}, 401))
        command = ["push", str(FIXTURES / "claude_gateway"), "--url", mock.url, "--key", "key"]
        assert [main(command), main(command)] == [0, 1]
    err = capsys.readouterr().err
    assert ".jsonl:1: why" in err and "HTTP 401: This key is unknown" in err


@pytest.mark.parametrize("body", ["{", "[]", '{"lines": [], "state": {"rollout": 5}}'])
def test_a_body_that_is_no_part_of_a_log_is_refused(post, body):
    assert post("/api/v1/agent-logs", body).status_code == 400


def test_a_bad_line_spoils_no_other(post):
    good = {"message": {"model": "m", "usage": {"input_tokens": 1}}}
    answer = post("/api/v1/agent-logs", json.dumps({"lines": [5, good | {"timestamp": "never"}, good]})).json()
    assert (answer["accepted"], [rejection["index"] for rejection in answer["rejected"]]) == (1, [0, 1])
