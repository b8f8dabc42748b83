"""`tokenbook-client probe`"""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

from . import report
from .calls import Relay
from .findings import Finding, Verdict, judge
from .keys import OWN_VARIABLE, find_key
from .protocols import PATHS, Target
from .run import run

WORKS, FAULT, NO_VERDICT, INTERRUPTED = 0, 1, 3, 130  # exit statuses; argparse's own is 2


def main(arguments: Sequence[str]) -> int:
    """`arguments` start with the command's name."""
    parser = _parser()
    given = parser.parse_args(arguments[1:])
    say = partial(print, file=sys.stderr if given.json else sys.stdout, flush=True)
    try:
        target = Target.at(given.url, given.model, given.protocol)
        say(report.plan(target, given.tokens, given.price))
        if given.dry_run:
            return 0
        variable, key = find_key(target.url, given.key_env)
    except ValueError as error:
        parser.error(str(error))
    say(f"The key comes from {variable}.")
    if target.url.startswith("http:"):
        say("This URL sends it unencrypted.")
    try:
        if sys.stdin.isatty() and not given.yes and not _agrees(say):
            say("Nothing was sent.")
            return NO_VERDICT
        return _probe(Relay(target, key), given, say)
    except KeyboardInterrupt:
        return INTERRUPTED


def _agrees(say: Callable[..., None]) -> bool:
    say("Go on? [y/N] ", end="")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _probe(relay: Relay, given: argparse.Namespace, say: Callable[..., None]) -> int:
    say(f"\n{report.HEADING}")
    calls = []
    for call in run(relay, given.tokens, given.pause):
        calls.append(call)
        say(report.row(call))
    findings = judge(calls, given.model, given.tokens)
    say(f"\n{report.conclusion(findings, calls)}")
    if given.json:
        print(json.dumps({"findings": list(map(asdict, findings)), "calls": list(map(asdict, calls))}, indent=2))
    return _exit_status(findings)


def _exit_status(findings: list[Finding]) -> int:
    verdicts = [finding.verdict for finding in findings]
    if any(verdict.is_fault for verdict in verdicts):
        return FAULT
    return WORKS if verdicts == [Verdict.WORKS] else NO_VERDICT


def _parser() -> argparse.ArgumentParser:
    about = (
        "Tests a relay's prompt cache with a few calls that share one long start, and says first what they will cost. "
        f"The relay's API key comes from {OWN_VARIABLE}. It needs no Tokenbook server."
    )
    parser = argparse.ArgumentParser("tokenbook-client probe", description=about, allow_abbrev=False)
    add = parser.add_argument
    add("url", metavar="URL", help="the relay's address, with or without /v1")
    add("--model", required=True, help="as the relay names it")
    add("--protocol", choices=PATHS, help="by default anthropic for Claude, responses for Codex, and else openai")
    add("--key-env", metavar="NAME", help="another variable that holds the key")
    add("--price", type=_within(float, 0.001, 10_000), metavar="USD", help="of a million input tokens")
    add("--tokens", type=_within(int, 500, 100_000), default=5000, help="the start's length (default: 5000)")
    add("--pause", type=_within(float, 0, 60), default=2.0, metavar="SECONDS", help="between calls (default: 2)")
    add("--dry-run", action="store_true", help="say what it would cost, and send nothing")
    add("--yes", action="store_true", help="do not ask before sending")
    add("--json", action="store_true", help="print the findings and each call's usage as JSON")
    return parser


def _within(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:,} to {high:,}")
        return kind(text)

    return number
