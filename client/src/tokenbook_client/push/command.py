"""`tokenbook-client push`"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..delivery.api import NotDelivered, encode
from .files import default_folders, logs_at, usage_lines
from .upload import LogsApi


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    given = parser.parse_args(arguments)
    paths = [path.expanduser() for path in given.paths] or default_folders()
    missing = [str(path) for path in paths if not path.exists()]
    if missing:
        parser.error(f"there is no such file or folder: {', '.join(missing)}")
    files = [file for path in paths for file in logs_at(path)]
    if not files:
        parser.error("found no Claude Code or Codex logs. Name their folder.")
    if given.dry_run:
        with suppress(BrokenPipeError):  # piped into `head`
            for file in files:
                for _, line in usage_lines(file, _complain):
                    print(encode(line).decode())
        return 0
    try:
        api = LogsApi(given.url, given.key)
        reports = [api.push(file, given.user, _complain) for file in files]
    except (ValueError, NotDelivered) as error:
        _complain(f"Not sent: {error}")
        return 1
    print(f"Files read: {len(files):,}. Reports of calls: {sum(reports):,}.")
    if empty := reports.count(0):
        print(f"Files with no call of Claude Code or Codex: {empty:,}.")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tokenbook-client")
    about = "Sends the usage in Claude Code's and Codex's logs to Tokenbook, with no message text. Safe to repeat."
    push = parser.add_subparsers(required=True, metavar="push").add_parser("push", help=about, description=about)
    push.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="by default, where both agents keep logs")
    push.add_argument("--url", help="the server's address, by default TOKENBOOK_URL")
    push.add_argument("--key", help="an ingest key, by default TOKENBOOK_KEY")
    push.add_argument("--user", default="", help="whose calls these are")
    push.add_argument("--dry-run", action="store_true", help="print the lines that would be sent, and send nothing")
    return parser


def _complain(problem: str) -> None:
    print(problem, file=sys.stderr)
