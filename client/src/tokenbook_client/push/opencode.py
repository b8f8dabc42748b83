"""Reads opencode's database, or a session's folder of JSON files, as one `opencode export` for each answer."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from ..capture.scrub import Json
from .bookmark import Bookmark

_SQLITE = b"SQLite format 3\0"
_STEPS = """SELECT group_concat(data) FROM
    (SELECT data FROM part WHERE message_id = m.id AND instr(data, '"step-finish"') ORDER BY id)"""
_LATE_WRITE_MS = 10_000  # another process may commit a row a little after it dated it


def is_store(path: Path) -> bool:
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def exports(path: Path, bookmark: Bookmark) -> Iterator[str]:
    """The text is put together unparsed, so that one damaged message spoils no other."""
    if path.is_dir():
        bookmark.rewind()
    answers = _in_folder(path) if path.is_dir() else _in_database(path, bookmark)
    for session, columns, message, steps in answers:
        fields = "".join(f'"{name}":{json.dumps(value)},' for name, value in columns.items())
        yield f'{{"info":{json.dumps(session)},"messages":[{{{fields}"info":{message},"parts":[{steps}]}}]}}\n'


def _in_database(path: Path, bookmark: Bookmark) -> Iterator[tuple[Json, Json, str, str]]:
    """The rows that have changed since the bookmark."""
    since = bookmark.updated - _LATE_WRITE_MS
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.row_factory = sqlite3.Row
        database.text_factory = lambda text: text.decode(errors="replace")
        database.execute("BEGIN")  # one moment, so that every message has its session
        tables = {row["name"] for row in database.execute("SELECT name FROM sqlite_master")}
        sessions = {}
        for table in sorted(tables & {"session", "session_v2"}, reverse=True):
            for row in map(dict, database.execute(f"SELECT * FROM {table}")):
                sessions[row["id"]] = row | {"parentID": row.get("parent_id")}
        newest = bookmark.updated
        for query in _queries(tables):
            for row in database.execute(f"{query} AND time_updated >= ? ORDER BY time_created, id", [since]):
                session = _under_its_root(row["session_id"], sessions)
                yield session, {"id": row["id"], "type": row["type"]}, row["data"], row["steps"] or ""
                newest = max(newest, row["time_updated"])
        bookmark.updated = newest


def _queries(tables: set[str]) -> Iterator[str]:
    columns = "id, session_id, data, time_updated"
    if "message" in tables or "session_message" not in tables:
        steps = _STEPS if "part" in tables else "NULL"
        yield f"""SELECT {columns}, NULL AS type, ({steps}) AS steps FROM message m WHERE instr(data, '"assistant"')"""
    if "session_message" in tables:
        # Version 2 keeps the old table as it was, and copies its messages without their steps.
        only_new = "AND id NOT IN (SELECT id FROM message)" if "message" in tables else ""
        yield f"""SELECT {columns}, type, NULL AS steps FROM session_message
            WHERE type IN ('assistant', 'compaction') {only_new}"""


def _in_folder(folder: Path) -> Iterator[tuple[Json, Json, str, str]]:
    """`storage/message/SESSION`, beside `storage/session` and `storage/part`. The first versions nested them."""
    storage, sessions = folder.absolute().parent.parent, dict[str, Json]()
    wanted: object = folder.name
    while isinstance(wanted, str) and wanted not in sessions:
        sessions[wanted] = _session_in(storage, wanted)
        wanted = sessions[wanted].get("parentID")
    session = _under_its_root(folder.name, sessions)
    for file in sorted(folder.glob("msg_*.json")):
        places = (storage / "part" / file.stem, storage / "part" / folder.name / file.stem)
        parts = (_text(part) for place in places for part in sorted(place.glob("*.json")))
        yield session, {}, _text(file), ",".join(part for part in parts if '"step-finish"' in part)


def _session_in(storage: Path, session_id: str) -> Json:
    for place in (*storage.glob("session/*"), storage / "info"):
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(_text(place / f"{session_id}.json")))
    return {}


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace")


def _under_its_root(session_id: str, sessions: dict[str, Json]) -> Json:
    """A subagent's subagent is a thread of the session that began them all."""
    own, above = sessions.get(session_id, {}), []
    parent = own.get("parentID")
    while isinstance(parent, str) and parent not in above:
        above.append(parent)
        parent = sessions.get(parent, {}).get("parentID")
    root = above[-1] if above else None
    return {"id": session_id, "parentID": root, "version": own.get("version"), "directory": own.get("directory")}
