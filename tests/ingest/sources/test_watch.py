"""`push --watch`, `--git`, `--provider` and `--tag`."""

import json
import os
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from ingest.models import Key
from tests.events import MODEL, START
from tests.ingest.sources.support import FIXTURES, SECRET, import_usage, numbers, rows, stored, write
from tests.ingest.sources.test_gemini import HEADER, answer
from tests.ingest.sources.test_opencode import STORES, database, export, message
from tokenbook_client.push import pusher, upload
from tokenbook_client.push.command import main


class Link:
    """Takes a push to the server in this process."""

    def __init__(self, client, key):
        self.client, self.key, self.parts, self.failure = client, key, [], None

    def exchange(self, body):
        if self.failure:
            return self.failure, {}, {}
        self.parts.append(json.loads(body))
        assert SECRET not in body.decode() and "/home" not in body.decode()
        headers = {"Authorization": f"Bearer {self.key}"}
        reply = self.client.post("/api/v1/agent-logs", body, "application/json", headers=headers)
        return reply.status_code, reply.headers, reply.json()


@pytest.fixture
def link(client, project, tmp_path, monkeypatch):
    link = Link(client, Key.issue(project, "ingest"))
    monkeypatch.setattr(upload.LogsApi, "_exchange", staticmethod(link.exchange))
    monkeypatch.setattr(upload, "ATTEMPTS", 1)
    kept = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME", "OPENCODE_DB"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (kept | {"TOKENBOOK_URL": "http://127.0.0.1", "TOKENBOOK_KEY": link.key}).items():
        monkeypatch.setenv(name, value)
    return link


@pytest.fixture
def watch(link, monkeypatch):
    """Runs a generator, with one look at the logs at each `yield`, and then presses Ctrl-C."""

    def run(script, *arguments):
        def sleep(seconds):
            if next(script, "end") == "end":
                raise KeyboardInterrupt

        monkeypatch.setattr(pusher.time, "sleep", sleep)
        assert main(["push", "--watch", *map(str, arguments)]) == 0

    return run


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def claude(n, **fields):
    usage = {"input_tokens": n, "output_tokens": 50}
    said = {"id": f"msg_{n:024}", "model": MODEL, "usage": usage, "stop_reason": "end_turn"}
    return {"type": "assistant", "sessionId": "cc", "timestamp": START + n, "message": said} | fields


def test_the_usual_folders_give_the_rows_that_importing_does(link, project, new_project, tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / "gemini", tmp_path / ".gemini/tmp/shop")
    data = shutil.copytree(STORES / "storage", tmp_path / ".local/share/opencode/storage").parent
    write(data / "worktree/shop/recorded.json", {"model": MODEL, "usage": {"input_tokens": 1}})
    monkeypatch.setattr(upload, "PART_SIZE", 2)
    options = ["--user", "ada", "--provider", "a-relay", "--tag", "team=web", "--tag", "note=a=b"]
    with database(data / "opencode.db", 1), database(data / "opencode-next.db", 2):
        assert main(["push", *options]) == main(["push", str(tmp_path), *options]) == 0
        import_usage(imported := new_project(), tmp_path, *options)
    assert rows(project) == rows(imported) and len(numbers(stored(project))) == 16
    assert {(r.provider, json.loads(r.tags)["note"]) for r in stored(project)} == {("a-relay", "a=b")}


def test_carriage_returns_and_counts_as_text_are_pushed_right(link, project, tmp_path):
    quoted = answer(2, tokens={name: str(count) for name, count in answer(2)["tokens"].items()})
    (tmp_path / "a.jsonl").write_text("\r".join(map(json.dumps, (HEADER, answer(1), quoted))))
    assert main(["push", str(tmp_path)]) == 0 and numbers(stored(project)) == [1, 2]


def test_pushing_again_with_a_provider_moves_the_calls(link, project):
    for options in ([], ["--provider", "a-relay"], []):
        assert main(["push", str(FIXTURES / "codex"), *options]) == 0
    assert {request.provider for request in stored(project)} == {"a-relay"}


def test_only_new_and_whole_lines_are_sent(watch, link, project, tmp_path, capsys):
    def script():
        log = write(tmp_path / ".gemini/tmp/shop/chats/a.jsonl", HEADER, answer(1))
        second = json.dumps(answer(2))
        append(log, second[:40])
        yield
        yield
        assert numbers(stored(project)) == [1] and len(link.parts) == 1
        append(log, second[40:])
        yield
        append(log, f"\nnot JSON\n{json.dumps(answer(3))}\n")
        yield

    watch(script())
    assert [len(part["lines"]) for part in link.parts] == [2, 1, 1] and numbers(stored(project)) == [1, 2, 3]
    assert {request.session_id for request in stored(project)} == {"chat"}
    assert capsys.readouterr().err.count("not JSON") == 1


def test_a_log_that_is_written_anew_or_deleted_loses_nothing(watch, project, tmp_path):
    log, document = write(tmp_path / "a.jsonl", HEADER, answer(1), answer(2)), tmp_path / "b.json"

    def script():
        for calls in ([3], [4], [5, 6, 7]):  # shorter, as long, and longer
            write(log, HEADER, *map(answer, calls))
            yield
        log.unlink()
        for calls in ([8], [8, 9]):
            document.write_text(json.dumps(HEADER | {"messages": [*map(answer, calls)]}, indent=2))
            yield

    watch(script(), tmp_path)
    assert numbers(stored(project)) == list(range(1, 10))


def test_a_server_that_was_away_gets_what_it_missed(watch, link, project, tmp_path, capsys):
    log, link.failure = write(tmp_path / "a.jsonl", HEADER, answer(1)), 503

    def script():
        for n, link.failure in enumerate((503, None, 404, 404, None), 2):
            append(log, json.dumps(answer(n)) + "\n")
            yield

    watch(script(), log)
    assert numbers(stored(project)) == [1, 2, 3, 4, 5, 6]
    assert capsys.readouterr().err.count("will be tried again") == 2


def test_a_wrong_key_ends_a_watch_at_once(link, capsys):
    link.key = "wrong"
    assert main(["push", "--watch", str(FIXTURES / "gemini")]) == 1 and "unknown or revoked" in capsys.readouterr().err


def test_a_database_is_followed_as_its_rows_are_filled_in(watch, link, project, tmp_path):
    def script(store):
        later = 1_800_000_000_000
        begun = message(1, tokens={"input": 0, "output": 0})
        store.execute("INSERT INTO message VALUES ('new', 'ses_1', ?, ?, ?)", (later, later, json.dumps(begun)))
        yield
        assert len(stored(project)) == 4
        store.execute("UPDATE message SET data = ? WHERE id = 'new'", [json.dumps(message(1))])
        yield

    with database(tmp_path / "opencode.db", 1) as store:
        watch(script(store), tmp_path)
    assert len(stored(project)) == 5 and len(link.parts[-1]["lines"]) == 1


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_each_call_is_tagged_with_the_repository_and_the_branch_of_its_time(link, project, tmp_path):
    def git(at, *arguments):
        who = ["-c", "user.name=ada", "-c", "user.email=ada@example.com"]
        env = os.environ | {"GIT_COMMITTER_DATE": f"{START + at} +0000"}
        subprocess.run(["git", "-C", shop, *who, *arguments], env=env, check=True, capture_output=True)

    (shop := tmp_path / "checkout").mkdir()
    git(0, "init", "-b", "main")
    git(0, "remote", "add", "origin", f"https://ada:{SECRET}@example.com/acme/shop.git")
    git(10, "commit", "--allow-empty", "-m", SECRET)
    git(20, "checkout", "-b", "fix")
    git(30, "checkout", "--detach")
    path = {"cwd": str(shop)}
    write(tmp_path / "logs/a.json", export(*(message(n, path=path) for n in (5, 15, 25, 35))))
    write(tmp_path / "logs/b.jsonl", claude(40, gitBranch="logged", **path), claude(41, cwd="/home/gone"))
    write(tmp_path / "logs/chats/c.jsonl", HEADER, answer(1, timestamp=iso(26)))
    (tmp_path / "logs/.project_root").write_text(str(shop))
    origin = {"repository_url": "git@example.com:acme/old.git", "branch": "then"}
    usage = {"type": "token_count", "info": {"last_token_usage": {"input_tokens": 9, "output_tokens": 1}}}
    meta = {"type": "session_meta", "payload": {"id": "t", "cwd": "/home/gone", "git": origin}}
    write(tmp_path / "logs/d.jsonl", meta, {"type": "event_msg", "timestamp": iso(50), "payload": usage})

    assert main(["push", "--git", str(tmp_path / "logs")]) == 0
    tags = [json.loads(request.tags) for request in stored(project)]
    assert [found.get("branch") for found in tags] == [None, "main", "fix", "fix", None, "logged", None, "then"]
    assert [found.get("repository") for found in tags] == [*["acme/shop"] * 6, None, "acme/old"]


def iso(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


@pytest.mark.parametrize("option", ["--tag=team", "--tag==web", f"--provider={'a' * 201}"])
def test_a_bad_label_is_named(option, capsys):
    with pytest.raises(SystemExit):
        main(["push", option])
    assert "must be" in capsys.readouterr().err
