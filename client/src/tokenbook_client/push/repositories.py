"""The git repository and branch that an agent was working in, for `push --git`."""

import re
import subprocess
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from ..labels import name
from .bookmark import Bookmark

_REFLOG = re.compile(r"^HEAD@\{(\d+)\} (?:checkout: moving from (\S+) to (\S+)$)?", re.MULTILINE)
_is_detached = re.compile(r"HEAD.*|[0-9a-f]{7,64}").fullmatch


class Checkout(NamedTuple):
    """A working tree, and the branches that it has been on."""

    repository: str = ""
    branches: tuple[tuple[int, str], ...] = ()  # each with the second when it was checked out, the latest first

    def branch_at(self, seconds: float) -> str:
        return next((branch for since, branch in self.branches if since <= seconds), "")


class Repositories:
    """Asks git once about each folder. Make a new one to see later checkouts."""

    def __init__(self) -> None:
        self._checkouts: dict[str, Checkout] = {}

    def tags_of(self, line: Any, log: Path, bookmark: Bookmark) -> dict[str, str]:
        """Give it every line in order, since some only say where the next ones were written."""
        if not isinstance(line, dict):
            return {}
        _note_place(line, log, bookmark)
        if bookmark.folder not in self._checkouts:
            self._checkouts[bookmark.folder] = _checkout(bookmark.folder) if bookmark.folder else Checkout()
        checkout = self._checkouts[bookmark.folder]
        branch = line.get("gitBranch") or checkout.branch_at(_seconds(line)) or bookmark.branch
        tags = {"repository": _name_in(bookmark.origin) or checkout.repository}
        if isinstance(branch, str) and not _is_detached(branch):
            tags["branch"] = branch
        return {tag: name(value) for tag, value in tags.items() if value}


def _note_place(line: dict[str, Any], log: Path, bookmark: Bookmark) -> None:
    folder = bookmark.folder
    match line:
        case {"cwd": str(folder)} | {"payload": {"cwd": str(folder)}}:  # Claude Code, Codex
            pass
        case {"messages": [{"info": {"path": {"cwd": str(folder)}}}]} | {"info": {"directory": str(folder)}}:
            pass
        case {"path": {"cwd": str(folder)}}:  # opencode, like the last
            pass
        case {"projectHash": _}:
            folder = _gemini_project(log)
    if folder != bookmark.folder:
        bookmark.folder, bookmark.origin, bookmark.branch = folder, "", ""
    match line:
        case {"type": "session_meta", "payload": {"git": dict(git)}}:
            bookmark.origin, bookmark.branch = str(git.get("repository_url") or ""), str(git.get("branch") or "")


def _gemini_project(log: Path) -> str:
    """Gemini CLI names it in a file beside `chats`."""
    for folder in log.absolute().parents[1:3]:
        with suppress(OSError):
            return (folder / ".project_root").read_text("utf-8", "replace").strip()
    return ""


def _seconds(line: dict[str, Any]) -> float:
    """0 if the line has no time."""
    match line:
        case {"messages": [dict(message)]} | {"info": dict(message)}:
            return _seconds(message)
        case {"time": {"created": int(milliseconds)}}:
            return milliseconds / 1000
        case {"timestamp": str(text)}:
            with suppress(ValueError, OverflowError):
                return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
    return 0


def _checkout(folder: str) -> Checkout:
    shared = _git(folder, "rev-parse", "--git-common-dir")  # the same for all of a repository's worktrees
    if not shared:
        return Checkout()
    git_folder = Path(folder, shared).resolve()
    own_name = git_folder.parent.name if git_folder.name == ".git" else git_folder.stem
    return Checkout(_name_in(_git(folder, "config", "remote.origin.url")) or own_name, _branches(folder))


def _branches(folder: str) -> tuple[tuple[int, str], ...]:
    """From git's log of checkouts, so that an old call gets the branch of its own time, or none."""
    entries = _REFLOG.findall(_git(folder, "reflog", "--no-show-signature", "--date=unix", "--format=%gd %gs"))
    branch, found = _git(folder, "branch", "--show-current") or "HEAD", []
    for seconds, moved_from, _ in entries:
        found.append((int(seconds), branch))
        branch = moved_from or branch
    return tuple(found)


def _name_in(url: str) -> str:
    """`acme/shop` for `git@example.com:acme/shop.git`. The host, and any password before it, stay on this machine."""
    remote = re.fullmatch(r"(?:\w+://[^/]+/|[^/]+:(?!//))([^?#]+?)(?:\.git)?/?(?:[?#].*)?", url)
    return remote[1].strip("/") if remote else ""


def _git(folder: str, *arguments: str) -> str:
    """Empty if git is missing, or the folder is gone or is no repository."""
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, timeout=30, check=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
