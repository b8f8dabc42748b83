import io
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.client.loopback import HANG_UP, Reply
from tests.client.wire import sse
from tests.probe.relays import KEY, Counts, MockRelay
from tests.server import free_port
from tokenbook_client.__main__ import main
from tokenbook_client.probe.findings import Verdict
from tokenbook_client.probe.protocols import Target
from tokenbook_client.probe.usage import Usage, merged_usage, read_usage

ROOT = Path(__file__).parents[2]
CLAUDE, GPT = "claude-sonnet-4-6", "gpt-5.4"
CLAUDE_WAYS = [(CLAUDE, "anthropic"), (CLAUDE, "openai")]
GPT_WAYS = [(GPT, "openai"), (GPT, "responses")]
every_way = pytest.mark.parametrize(("model", "protocol"), CLAUDE_WAYS + GPT_WAYS)
ALL, WARM, STREAMED, WHOLE = [1, 2, 3, 4, 5, 6, 7, 8], [2, 3, 4, 5, 6, 7, 8], [2, 3, 6, 7], [1, 4, 5, 8]
BUSY = Reply({"error": {"message": "No channel is free"}}, 503)


@dataclass
class Run:
    status: int
    findings: dict
    text: str
    requests: list


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in os.environ:
        if name.startswith(("ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TOKENBOOK_PROBE_KEY", KEY)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(sys, "stdin", io.StringIO())


@pytest.fixture
def probe(capsys):
    def run(model=CLAUDE, protocol="anthropic", *options, **faults):
        with MockRelay(**faults) as relay:
            arguments = [relay.url, "--model", model, "--protocol", protocol, "--pause", "0", "--json", *options]
            status = main(["probe", *arguments])
        printed = capsys.readouterr()
        assert KEY not in printed.out + printed.err
        findings = json.loads(printed.out or "{}").get("findings", ())
        return Run(status, {found["verdict"]: found["calls"] for found in findings}, printed.err, relay.requests)

    return run


def stripped(counts, _request=None):
    return Counts(counts.total, None, None)


@every_way
def test_an_honest_relay_works(probe, model, protocol):
    run = probe(model, protocol)
    assert (run.status, run.findings) == (0, {"works": WARM})


@pytest.mark.parametrize(("model", "protocol"), CLAUDE_WAYS)
def test_markers_dropped(probe, model, protocol):
    run = probe(model, protocol, drops_markers=True)
    assert (run.status, run.findings) == (1, {"markers_dropped": ALL})


@pytest.mark.parametrize(("model", "protocol"), GPT_WAYS)
def test_a_model_that_needs_no_markers_is_not_said_to_lose_them(probe, model, protocol):
    assert probe(model, protocol, drops_markers=True).findings == {"works": WARM}
    assert probe(model, protocol, account=lambda number: number).findings == {"not_cached": ALL}


@every_way
def test_fields_stripped(probe, model, protocol):
    run = probe(model, protocol, alter=stripped)
    assert (run.status, run.findings) == (1, {"fields_stripped": ALL})
    assert "absent" in run.text


@every_way
def test_fields_stripped_only_in_streams(probe, model, protocol):
    run = probe(model, protocol, alter=lambda counts, request: stripped(counts) if request["stream"] else counts)
    assert (run.status, run.findings) == (1, {"fields_stripped": STREAMED, "works": [4, 5, 8]})
    assert "stripped (only in streams" in run.text


@pytest.mark.parametrize(("model", "protocol"), CLAUDE_WAYS)
def test_counts_set_to_zero_are_told_from_dropped_markers_by_the_input(probe, model, protocol):
    assert probe(model, protocol, alter=lambda counts, _: Counts(counts.plain)).findings == {"fields_stripped": ALL}


def test_one_count_stripped(probe):
    run = probe(alter=lambda counts, _: Counts(counts.plain, None, counts.written))
    assert run.findings == {"fields_stripped": WARM, "too_few": [1]}
    run = probe(alter=lambda counts, _: Counts(counts.plain, counts.read, None), account=lambda number: number % 3)
    assert run.findings == {"fields_stripped": [1, 2, 3], "different_accounts": [2, 3]}


@every_way
def test_streams_with_no_usage(probe, model, protocol):
    run = probe(model, protocol, alter=lambda counts, request: None if request["stream"] else counts)
    assert run.findings == {"no_usage": STREAMED, "works": [4, 5, 8]}


@pytest.mark.parametrize(("model", "verdict"), [(CLAUDE, "markers_dropped"), (GPT, "not_cached")])
def test_streams_that_are_never_cached_are_not_taken_for_a_pool(probe, model, verdict):
    run = probe(model, "openai", alter=lambda counts, request: Counts(counts.total) if request["stream"] else counts)
    assert run.findings == {verdict: STREAMED, "works": [4, 5, 8]}


def test_streams_that_count_their_reads_twice_are_not_taken_for_a_pool(probe):
    def alter(counts, request):
        return Counts(counts.total, counts.read, counts.written) if request["stream"] else counts

    assert probe(alter=alter).findings == {"extra_input": STREAMED, "partly_cached": STREAMED, "works": [4, 5, 8]}


def test_streams_that_always_write_are_not_taken_for_a_pool(probe):
    run = probe(account=lambda number: number * (number in STREAMED))
    assert run.findings == {"never_read": STREAMED, "works": [4, 5, 8]}


@every_way
@pytest.mark.parametrize(("accounts", "misses"), [(2, [2, 10]), (3, [2, 3]), (5, [2, 3, 4, 5])])
def test_an_account_pool(probe, model, protocol, accounts, misses):
    run = probe(model, protocol, account=lambda number: number % accounts)
    assert (run.status, run.findings) == (1, {"different_accounts": misses})


@every_way
def test_one_miss_that_does_not_repeat_is_chance(probe, model, protocol):
    run = probe(model, protocol, account=lambda number: number == 4)
    assert (run.status, list(run.findings), len(run.requests)) == (0, ["works"], 12)


def test_writes_that_are_never_read_are_a_pool_only_if_the_replies_name_accounts(probe):
    assert probe(account=lambda number: number).findings == {"never_read": WARM}
    assert probe(account=lambda number: number, names_account=True).findings == {"different_accounts": WARM}


def test_deepseek_may_take_two_calls_to_cache_a_start(probe):
    assert probe("deepseek-v4-pro", "openai", account=lambda number: number > 1).findings == {"works": WARM[1:]}


@every_way
def test_a_prompt_under_the_minimum_gives_no_verdict(probe, model, protocol):
    run = probe(model, protocol, "--tokens", "2000", minimum=4096)
    assert (run.status, run.findings) == (3, {"too_short": ALL})
    assert probe(model, protocol, minimum=4096).findings == {"works": WARM}


def test_a_model_that_may_have_no_cache_is_not_said_to_be_stripped(probe):
    run = probe("llama-3.3-70b", "openai", alter=stripped)
    assert (run.status, run.findings) == (3, {"not_reported": ALL})
    on_a_hit_only = probe("step-3", "openai", alter=lambda counts, _: counts if counts.read else stripped(counts))
    assert on_a_hit_only.findings == {"works": WARM}


@every_way
def test_reads_that_no_cache_could_give_are_not_believed(probe, model, protocol):
    run = probe(model, protocol, alter=lambda counts, _: Counts(1, counts.total - 1))
    assert (run.status, run.findings) == (3, {"impossible_read": [1]})


def test_reads_of_a_relays_own_prompt_are_not_ours(probe):
    run = probe(drops_markers=True, alter=lambda counts, _: Counts(counts.plain, 14_000))
    assert run.findings == {"extra_input": ALL, "partly_cached": WARM}


@every_way
def test_failed_calls_are_no_evidence_against_the_cache(probe, model, protocol):
    run = probe(model, protocol, instead=lambda number, _: number in (1, 5) and BUSY)
    assert (run.status, run.findings) == (3, {"failed": [1, 5], "works": [3, 4, 6, 7, 8]})
    run = probe(model, protocol, instead=lambda number, _: number > 2 and BUSY)
    assert run.findings == {"failed": ALL[2:], "too_few": [1, 2]}


@every_way
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (BUSY, "HTTP 503: No channel is free"),
        (Reply({"success": False, "message": "余额不足\x1b[2J"}), "HTTP 200, but no answer: 余额不足[2J"),
        (Reply([b"<html>Sign in</html>"], headers={"Content-Type": "text/html"}), "no answer: a web page"),
        (Reply([b""], 307, {"Location": "/elsewhere"}), "HTTP 307: it redirects to /elsewhere"),
        (sse([{"type": "error", "error": {"message": "Overloaded"}}]), "no answer: Overloaded"),
        (sse([{"type": "message_start", "message": {"usage": {"input_tokens": 9}}}]), "the stream broke off"),
        (sse([], b": ping\n\n", HANG_UP), "IncompleteRead"),
    ],
)
def test_a_relay_that_does_not_answer_is_left_after_two_calls(probe, model, protocol, reply, said):
    run = probe(model, protocol, instead=lambda *_: reply)
    assert (run.status, run.findings, len(run.requests)) == (3, {"failed": [1, 2]}, 2)
    assert said in run.text


def test_an_address_where_nothing_listens(capsys):
    assert main(["probe", f"http://127.0.0.1:{free_port()}", "--model", CLAUDE, "--pause", "0"]) == 3
    assert "refused" in capsys.readouterr().out


def test_a_key_that_the_relay_quotes_is_not_printed(probe, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-wrong")
    assert "HTTP 401: Bad key: Bearer [key]" in probe(CLAUDE, "anthropic", "--key-env", "MY_KEY").text


def test_an_sdks_key_goes_only_where_the_sdk_sends_it(monkeypatch, capsys):
    monkeypatch.delenv("TOKENBOOK_PROBE_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    with MockRelay() as relay:
        arguments = ["probe", relay.url, "--model", CLAUDE, "--pause", "0"]
        with pytest.raises(SystemExit):
            main(arguments)
        assert "TOKENBOOK_PROBE_KEY" in capsys.readouterr().err
        assert relay.requests == []
        monkeypatch.setenv("ANTHROPIC_BASE_URL", relay.url + "/")
        assert main(arguments) == 0


def test_the_cost_comes_first_and_bounds_the_dearest_run(probe):
    run = probe(CLAUDE, "anthropic", "--price", "3", "--dry-run")
    assert (run.status, run.requests) == (0, [])
    assert "about $0.04 if the cache works, and up to $0.37 if not" in run.text
    run = probe(CLAUDE, "anthropic", "--price", "3", account=lambda number: number % 2)
    assert run.text.index("Cost:") < run.text.index("relay-1")
    assert sum(len(request.body) / 4 * 1.25 + 100 * 5 for request in run.requests) * 3 / 1e6 < 0.37


@pytest.mark.parametrize(("typed", "calls"), [("y\n", 8), ("\n", 0), ("", 0)])
def test_at_a_terminal_it_asks_before_it_spends(probe, monkeypatch, typed, calls):
    terminal = io.StringIO(typed)
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", terminal)
    assert len(probe().requests) == calls


def test_calls_share_their_start_only_within_a_run(probe):
    first, second = ([request.json for request in probe().requests] for _ in range(2))
    assert len({str(body["system"]) for body in first + second}) == 2
    assert len({str(body["messages"]) for body in first}) == 8


@pytest.mark.parametrize(
    ("address", "model", "url"),
    [
        ("https://relay.example", CLAUDE, "https://relay.example/v1/messages"),
        ("https://relay.example/api/", CLAUDE, "https://relay.example/api/v1/messages"),
        ("https://relay.example/v1/", GPT, "https://relay.example/v1/chat/completions"),
        ("https://relay.example/v1beta/openai", "gemini-3", "https://relay.example/v1beta/openai/chat/completions"),
        ("https://relay.example", "gpt-5.3-codex", "https://relay.example/v1/responses"),
        ("https://relay.example/chat/completions?v=1", CLAUDE, "https://relay.example/chat/completions?v=1"),
    ],
)
def test_an_address_in_any_usual_form(address, model, url):
    assert Target.at(address, model).url == url


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["127.0.0.1"], "must start with https://"),
        (["http://me:secret@127.0.0.1"], "no user or password"),
        (["http://127.0.0.1:port"], "Port"),
        (["http://127.0.0.1/v1/messages", "--protocol", "openai"], "but --protocol is openai"),
        (["http://127.0.0.1", "--tokens", "9999999"], "must be from 500 to 100,000"),
        (["http://127.0.0.1", "--price", "nan"], "must be from"),
    ],
)
def test_bad_arguments_are_named(arguments, said, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["probe", *arguments, "--model", CLAUDE, "--dry-run"])
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 900, "prompt_cache_hit_tokens": 800}, Usage(900, 800, None)),
        ({"prompt_tokens": "900", "cached_tokens": 800.0}, Usage(900, 800, None)),
        ({"prompt_tokens": 9, "cache_read_input_tokens": 800, "cached_tokens": 0}, Usage(809, 800, None)),
        ({"prompt_tokens": 900, "input_tokens": 0, "prompt_tokens_details": None}, Usage(900, None, None)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
    ],
)
def test_usage_as_relays_spell_it(usage, counts):
    assert read_usage(merged_usage([{"choices": [{"usage": usage}]}]), "openai") == counts


def test_the_command_needs_only_the_client():
    with MockRelay() as relay:
        command = [
            sys.executable,
            "-S",
            "-m",
            "tokenbook_client",
            "probe",
            relay.url,
            "--model",
            CLAUDE,
            "--pause",
            "0",
        ]
        done = subprocess.run(command, cwd=ROOT / "client/src", input="", capture_output=True, text=True, check=True)
    assert re.search(r"2  streamed +([\d,]+) +[\d,]+ +0 +[\d.]+ s  relay-2\n", done.stdout)
    assert "The cache works (calls 2, 3, 4, 5, 6, 7, 8)." in done.stdout


def test_the_manual_has_every_verdict():
    manual = (ROOT / "docs/probe.md").read_text()
    assert [verdict for verdict in Verdict if f"`{verdict.value}`" not in manual] == []
