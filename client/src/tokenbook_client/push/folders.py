"""Finds the agents' logs."""

import os
from pathlib import Path

_SUFFIXES = tuple(kind + packed for kind in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz", ".zst"))
_TOOL_OUTPUTS = ("tool-results", "tool-outputs", "tool-output")  # whatever a tool fetched, even an API's response


def default_paths() -> list[Path]:
    claude = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude,~/.config/claude"
    codex = _folder("CODEX_HOME", "~/.codex")
    gemini = _folder("GEMINI_CLI_HOME", "~") / ".gemini"
    opencode = _folder("XDG_DATA_HOME", "~/.local/share") / "opencode"
    paths = [Path(home.strip(), "projects").expanduser() for home in claude.split(",")]
    paths += [codex / "sessions", codex / "archived_sessions", *gemini.glob("tmp/*/chats"), *_opencode_logs(opencode)]
    if database := os.environ.get("OPENCODE_DB"):
        paths.append(opencode / database)
    return [path for path in paths if path.exists()]


def logs_at(path: Path) -> list[Path]:
    """opencode had a file for each message and each of its parts, so there a log is the session's folder."""
    if not path.is_dir():
        return [path]
    logs = set()
    for place, subfolders, names in os.walk(path):
        folder = Path(place)
        if folder.name == "opencode" and (found := _opencode_logs(folder)):  # the rest is its keys and working trees
            logs.update(found)
            subfolders.clear()
        elif folder.name.startswith("ses_") and any(name.startswith("msg_") for name in names):
            logs.add(folder)
        else:
            logs.update(folder / name for name in names if _may_be_log(name) and (folder / name).is_file())
            subfolders[:] = [name for name in subfolders if not (name in _TOOL_OUTPUTS or name.startswith("msg_"))]
    return sorted(logs)


def _opencode_logs(folder: Path) -> list[Path]:
    patterns = ("opencode*.db", "storage/message/ses_*", "project/*/storage/session/message/ses_*")
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _may_be_log(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) or (name.startswith("opencode") and name.endswith(".db"))


def log_name(path: Path) -> str:
    """Up to its first dot. Gemini CLI keeps a subagent's chat in `chats/PARENT`, and then it is `PARENT/OWN`."""
    name, folder = path.name.partition(".")[0], path.absolute().parent
    return f"{folder.name}/{name}" if folder.parent.name == "chats" else name


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
