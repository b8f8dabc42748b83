"""`tokenbook-client push`"""

import argparse
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ..capture.scrub import Json
from ..delivery.api import NotDelivered, encode
from ..labels import MAX_NAME, MAX_TAGS
from .folders import default_paths, logs_at
from .pusher import Pusher
from .upload import LogsApi

_AGENTS = "Claude Code, Codex, Gemini CLI or opencode"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    given = parser.parse_args(arguments)
    paths = [path.expanduser() for path in given.paths]

    def find_logs() -> list[Path]:
        return [log for path in paths or default_paths() if path.exists() for log in logs_at(path)]

    if missing := [str(path) for path in paths if not path.exists()]:
        parser.error(f"there is no such file or folder: {', '.join(missing)}")
    if len(given.tags) > MAX_TAGS:
        parser.error(f"a call has at most {MAX_TAGS} tags.")
    if given.git and not shutil.which("git"):
        parser.error("--git needs the program git.")
    logs = find_logs()
    if not (logs or given.watch):
        parser.error(f"found no logs of {_AGENTS}. Name their folder.")
    labels = {"user": given.user, "provider": given.provider, "tags": dict(given.tags)}
    try:
        send = _print_lines if given.dry_run else LogsApi(given.url, given.key).send
        pusher = Pusher(send, labels, _complain, git=given.git)
        if given.watch:
            _complain(f"Watching for calls. Logs so far: {len(logs):,}. Stop with Ctrl-C.")
            pusher.watch(find_logs, _tell_of_reports)
        reports = pusher.push(logs)
    except (ValueError, NotDelivered) as error:
        _complain(f"Not sent: {error}")
        return 1
    except KeyboardInterrupt:
        return 0 if given.watch else 130
    except BrokenPipeError:  # piped into `head`
        return 0
    if not given.dry_run:
        _summarize(reports)
    return 1 if pusher.refused else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tokenbook-client")
    about = f"Sends the usage in the logs of {_AGENTS} to Tokenbook, with no message text. Safe to repeat."
    push = parser.add_subparsers(required=True, metavar="push").add_parser("push", help=about, description=about)
    push.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="by default, where the agents keep logs")
    push.add_argument("--url", help="the server's address, by default TOKENBOOK_URL")
    push.add_argument("--key", help="an ingest key, by default TOKENBOOK_KEY")
    push.add_argument("--user", default="", help="whose calls these are")
    push.add_argument("--provider", default="", type=_name, metavar="NAME", help="who bills them, such as a relay")
    tag = "a tag for every call; may be repeated"
    push.add_argument("--tag", dest="tags", action="append", default=[], type=_tag, metavar="NAME=VALUE", help=tag)
    push.add_argument("--git", action="store_true", help="tag each call with its repository and branch")
    push.add_argument("--watch", action="store_true", help="keep sending new calls until it is stopped")
    push.add_argument("--dry-run", action="store_true", help="print the lines that would be sent, and send nothing")
    return parser


def _name(text: str) -> str:
    if len(text) > MAX_NAME or not text.isprintable():
        raise argparse.ArgumentTypeError(f"must be at most {MAX_NAME} printable characters")
    return text.strip()


def _tag(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name.strip() and value.strip()):
        raise argparse.ArgumentTypeError("must be NAME=VALUE, such as team=search")
    return _name(name), _name(value)


def _print_lines(part: Json) -> Json:
    """Stands in for the server."""
    for line in part["lines"]:
        print(encode(line).decode(), flush=True)
    return {"state": None, "accepted": 0, "rejected": []}


def _summarize(reports: list[int]) -> None:
    print(f"Files read: {len(reports):,}. Reports of calls: {sum(reports):,}.")
    if empty := reports.count(0):
        print(f"Files with no call of {_AGENTS}: {empty:,}.")


def _tell_of_reports(count: int) -> None:
    print(f"{time.strftime('%H:%M:%S')} Reports of calls: {count:,}.", flush=True)


def _complain(problem: str) -> None:
    print(problem, file=sys.stderr)
