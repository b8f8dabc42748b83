"""`pull_relay_log`, against a loopback mock of each kind of relay."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import StringIO
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.core.management import CommandError, call_command

from ingest.runtime import pulling
from ingest.sources.relays import pull
from tests.ingest.sources.support import stored
from tests.relays import PRIVATE, at, row

ROWS = [row(n) for n in range(230)][::-1]


def new_api(path, query, headers):
    if path == "/api/status":
        return 200, {"success": True, "data": {"quota_per_unit": 500_000.0}}
    if path == "/api/log/token":
        return 200, {"success": True, "data": ROWS[:5]}
    if headers.get("New-Api-User") != "42":
        return 401, {"success": False, "message": "无权进行此操作，未提供 New-Api-User"}
    if headers["Authorization"] != f"Bearer {PRIVATE}":
        return 200, {"success": False, "message": f"invalid: {headers['Authorization']}"}
    rows = [one for one in ROWS if int(query["start_timestamp"]) <= one["created_at"] <= int(query["end_timestamp"])]
    number, size = max(int(query["p"]), 1), min(int(query["page_size"]), 100)
    return 200, {
        "success": True,
        "data": {"page": number, "total": len(rows), "items": rows[size * (number - 1) :][:size]},
    }


def one_api(path, query, headers):
    if path == "/api/status":
        return 404, "<html>"
    rows = [{name: value for name, value in one.items() if name not in ("other", "use_time")} for one in ROWS[:25]]
    return 200, {"success": True, "data": rows[10 * int(query["p"]) :][:10]}


def sub2api(path, query, headers):
    assert path == "/api/v1/usage"
    item = {"model": "gpt-5", "input_tokens": 1000, "actual_cost": 0.00125, "rate_multiplier": 1}
    items = [item | {"created_at": f"2026-12-20T11:02:0{n}+08:00"} for n in range(3)]
    overlapping = {"1": items[:2], "2": items[1:]}
    return 200, {"code": 0, "message": "success", "data": {"items": overlapping.get(query["page"], []), "total": 3}}


@pytest.fixture
def relay(project, settings, monkeypatch):
    """`faults` are the answers to some of the requests, by their number, in place of the right ones."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            state.asked.append(self.path)
            fault = state.faults.get(len(state.asked))
            status, body = fault or state.software(url.path, dict(parse_qsl(url.query)), self.headers)
            self.send_response(status)
            self.send_header("Location", f"{state.url}/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    def run(*options, token=PRIVATE):
        monkeypatch.setenv(pull.TOKEN_VARIABLE, token)
        out = StringIO()
        arguments = (f"{state.url}/v1/messages", "--project", project.name, "--since", "2026-12-01", *options)
        call_command("pull_relay_log", *arguments, stdout=out, stderr=out)
        return out.getvalue()

    settings.ALLOW_PRIVATE_HOSTS = ["127.0.0.1"]
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        state = SimpleNamespace(url=url, software=new_api, asked=[], faults={}, waits=[], pull=run)
        monkeypatch.setattr(pulling, "time", SimpleNamespace(sleep=state.waits.append))
        monkeypatch.setattr("ingest.management.commands.pull_relay_log.now", lambda: (at(0) + 10**6) * 10**6)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        server.shutdown()


def test_every_page_is_read_once_through_limits_and_outages(project, relay):
    relay.faults = {3: (429, ""), 4: (429, ""), 6: (502, "")}
    assert "Rows read: 230. New requests in shop: 230." in relay.pull("--user-id", "42")
    assert relay.waits == [5, 15, 2]
    assert "New requests in shop: 0." in relay.pull("--user-id", "42")
    assert {(request.provider, request.cause) for request in stored(project)} == {("127.0.0.1", "agrees")}
    assert PRIVATE not in "".join(relay.asked)


@pytest.mark.parametrize(
    ("software", "token", "rows"), [(one_api, PRIVATE, 25), (sub2api, "eyJa.b.c", 3), (new_api, "sk-1", 5)]
)
def test_the_other_ways_to_a_log(project, relay, software, token, rows):
    relay.software = software
    out = relay.pull("--provider", "a-relay", token=token)
    assert [request.provider for request in stored(project)] == ["a-relay"] * rows
    assert ("usual 500,000 was taken" in out) == (software is one_api)


@pytest.mark.parametrize(
    ("options", "token", "message"),
    [
        (["--user-id", "42"], "wrong-token", r"refused: invalid: Bearer \[token\]"),
        ([], PRIVATE, "new-api also needs --user-id"),
        ([], "", "Set TOKENBOOK_RELAY_TOKEN"),
        ([], "two\nlines", "a character that no token has"),
    ],
)
def test_a_refusal_says_why(relay, options, token, message):
    with pytest.raises(CommandError, match=message):
        relay.pull(*options, token=token)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((200, {"success": False, "message": "query failed"}), "query failed"),
        ((200, "<html>"), "and no log"),
        ((302, ""), "redirects"),
        ((429, ""), "limits how fast"),
        ((200, {"success": True, "data": {"items": ROWS[:100]}}), "same page twice"),
    ],
)
def test_a_pull_that_breaks_off_keeps_what_it_had(project, relay, fault, message):
    relay.faults = dict.fromkeys(range(4, 20), fault)
    with pytest.raises(CommandError, match=f"{message}.*The 100 rows before that are imported"):
        relay.pull("--user-id", "42")
    assert len(stored(project)) == 100
    assert not any("elsewhere" in path for path in relay.asked)


def test_a_private_address_needs_the_operator_s_leave(relay, settings):
    settings.ALLOW_PRIVATE_HOSTS = []
    with pytest.raises(CommandError, match="TOKENBOOK_ALLOW_PRIVATE_HOSTS"):
        relay.pull()
    assert not relay.asked
