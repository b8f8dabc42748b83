"""Reads opencode's database, or a session's folder of JSON files, as one export for each answer."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from msgspec import DecodeError, Raw, json

from ingest.sources.json_events import Unreadable

Session = dict[str, Any]
_SQLITE = b"SQLite format 3\0"
_ANSWERS = """SELECT m.id, m.session_id, NULL, m.data, ({steps}) FROM message m
    WHERE instr(m.data, '"assistant"') ORDER BY m.time_created, m.id"""
_STEPS = """SELECT group_concat(data) FROM
    (SELECT data FROM part WHERE message_id = m.id AND instr(data, '"step-finish"') ORDER BY id)"""
# Version 2 keeps the old table as it was, and copies its messages without their steps.
_ANSWERS_V2 = """SELECT id, session_id, type, data, NULL FROM session_message
    WHERE type IN ('assistant', 'compaction') {only_new} ORDER BY time_created, id"""


def is_store(path: Path) -> bool:
    if path.is_dir():
        return path.name.startswith("ses_")
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def items(path: Path) -> Iterator[tuple[int, str]]:
    """As `json_files.items` gives a file's lines."""
    exports = _in_folder(path) if path.is_dir() else _in_database(path)
    try:
        for number, (session, message) in enumerate(exports, 1):
            yield number, json.encode({"info": session, "messages": [message]}).decode(errors="replace") + "\n"
    except sqlite3.Error as error:
        raise Unreadable(f"it cannot be read as opencode's database: {error}") from None


def _in_database(path: Path) -> Iterator[tuple[Session, dict[str, Any]]]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.text_factory = lambda text: text.decode(errors="replace")
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        sessions = {}
        for table in sorted(tables & {"session", "session_v2"}, reverse=True):
            for row in _rows(database, f"SELECT * FROM {table}"):
                sessions[row["id"]] = {"id": row["id"], "parentID": row.get("parent_id"), "version": row.get("version")}
        for query in _queries(tables):
            for message_id, session_id, kind, data, steps in database.execute(query):
                message = {"id": message_id, "type": kind, "info": Raw(data), "parts": Raw(f"[{steps or ''}]")}
                yield _under_its_root(session_id, sessions), message


def _rows(database: sqlite3.Connection, query: str) -> Iterator[dict[str, Any]]:
    cursor = database.execute(query)
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, row, strict=True)) for row in cursor)


def _queries(tables: set[str]) -> Iterator[str]:
    if "message" in tables or "session_message" not in tables:
        yield _ANSWERS.format(steps=_STEPS if "part" in tables else "NULL")
    if "session_message" in tables:
        yield _ANSWERS_V2.format(only_new="AND id NOT IN (SELECT id FROM message)" if "message" in tables else "")


def _in_folder(folder: Path) -> Iterator[tuple[Session, dict[str, Any]]]:
    """`storage/message/SESSION`, beside `storage/session` and `storage/part`. The first versions nested them."""
    storage, sessions = folder.absolute().parent.parent, dict[str, Session]()
    wanted = folder.name
    while wanted and wanted not in sessions:
        sessions[wanted] = _session_in(storage, wanted)
        wanted = sessions[wanted]["parentID"]
    for file in sorted(folder.glob("msg_*.json")):
        folders = (storage / "part" / file.stem, storage / "part" / folder.name / file.stem)
        parts = (part.read_bytes() for place in folders for part in sorted(place.glob("*.json")))
        steps = [Raw(part) for part in parts if b'"step-finish"' in part]
        yield _under_its_root(folder.name, sessions), {"info": Raw(file.read_bytes()), "parts": steps}


def _session_in(storage: Path, session_id: str) -> Session:
    found: dict[str, Any] = {}
    for place in (*storage.glob("session/*"), storage / "info"):
        with suppress(OSError, DecodeError):
            found = json.decode((place / f"{session_id}.json").read_bytes(), type=dict[str, Any])
    parent = found.get("parentID")
    return {"id": session_id, "parentID": parent if isinstance(parent, str) else None, "version": found.get("version")}


def _under_its_root(session_id: str, sessions: dict[str, Session]) -> Session:
    """A subagent's subagent is a thread of the session that began them all."""
    session, above = sessions.get(session_id, {"id": session_id}), []
    parent = session.get("parentID")
    while parent and parent not in above:
        above.append(parent)
        parent = sessions.get(parent, {}).get("parentID")
    return session | {"parentID": above[-1] if above else None}
