"""What a file's place among a coding agent's folders says about it. The client's `push` has the same rules."""

from collections.abc import Iterable
from pathlib import Path

_TOOL_OUTPUTS = ("tool-results", "tool-outputs", "tool-output")  # whatever a tool fetched, even an API's response


def is_database(file: Path) -> bool:
    return file.name.startswith("opencode") and file.suffix == ".db"


def logs_among(files: Iterable[Path]) -> list[Path]:
    """opencode had a file for each message and each of its parts, so there a log is the session's folder."""
    logs = set()
    for file in files:
        folder = file.parent
        if file.name.startswith("msg_") and folder.name.startswith("ses_"):
            logs.add(folder)
        elif not (folder.name.startswith("msg_") or folder.name in _TOOL_OUTPUTS):
            logs.add(file)
    return sorted(logs)


def log_name(path: Path) -> str:
    """Up to its first dot. Gemini CLI keeps a subagent's chat in `chats/PARENT`, and then it is `PARENT/OWN`."""
    name, folder = path.name.partition(".")[0], path.absolute().parent
    return f"{folder.name}/{name}" if folder.parent.name == "chats" else name
