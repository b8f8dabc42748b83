"""What a file's place among a coding agent's folders says about it. The client's `push` has the same rules."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

_TOOL_OUTPUTS = ("tool-results", "tool-outputs", "tool-output")  # whatever a tool fetched, even an API's response


def is_database(file: Path) -> bool:
    return file.name.startswith("opencode") and file.suffix == ".db"


def logs_among(files: Iterable[Path]) -> list[Path]:
    """opencode had a file for each message and each of its parts, so there a log is the session's folder."""
    logs: set[Path] = set()
    is_opencodes = cache(_is_opencodes)
    for file in files:
        folder = file.parent
        if file.name.startswith("msg_") and folder.name.startswith("ses_"):
            logs.add(folder)
            continue
        holds_no_logs = folder.name.startswith("msg_") or folder.name in _TOOL_OUTPUTS or is_opencodes(folder)
        if is_database(file) or not holds_no_logs:
            logs.add(file)
    return sorted(logs)


def _is_opencodes(folder: Path) -> bool:
    """Whether it is in opencode's data, the rest of which is its keys and working trees."""
    homes = (home for home in (folder, *folder.parents) if home.name == "opencode")
    return any((home / "storage/message").is_dir() or any(home.glob("opencode*.db")) for home in homes)


def log_name(path: Path) -> str:
    """Up to its first dot. Gemini CLI keeps a subagent's chat in `chats/PARENT`, and then it is `PARENT/OWN`."""
    name, folder = path.name.partition(".")[0], path.absolute().parent
    return f"{folder.name}/{name}" if folder.parent.name == "chats" else name
