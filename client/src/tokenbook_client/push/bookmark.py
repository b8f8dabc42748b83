from dataclasses import dataclass

from ..capture.scrub import Json


@dataclass
class Bookmark:
    """How far a log has been sent. A push moves a copy, and keeps it only if the server took everything."""

    stamp: object = None  # the log's size and time then, so that one that has not changed is not opened
    state: Json | None = None  # what the server needs to read on
    offset: int = 0  # in a file of lines, the bytes that were read
    lines: int = 0
    last_bytes: bytes = b""  # those before the offset; if they differ, the file was written anew
    updated: int = 0  # in opencode's database, the time of the latest change that was read
    folder: str = ""  # where the agent last said that it was working
    origin: str = ""  # the repository and branch that it then named
    branch: str = ""

    def rewind(self) -> None:
        self.state, self.offset, self.lines, self.last_bytes = None, 0, 0, b""
