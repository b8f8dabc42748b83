"""Sends what is new in some logs, once or for as long as they grow."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ..capture.scrub import Json
from ..delivery.api import NotDelivered
from . import upload
from .bookmark import Bookmark
from .files import Complain, stamp_of, usage_lines
from .folders import log_name
from .repositories import Repositories

WATCH_SECONDS = 2.0
Send = Callable[[Json], Json]  # takes a part, and returns the server's answer


class Pusher:
    def __init__(self, send: Send, labels: Json, complain: Complain, *, git: bool) -> None:
        """`labels` are the user, provider and tags that go with every part."""
        self.send, self.labels, self.complain, self.git = send, labels, complain, git
        self.bookmarks: dict[Path, Bookmark] = {}
        self.was_answered = False
        self.refused = 0  # logs

    def push(self, logs: Iterable[Path]) -> list[int]:
        """Returns how many reports of calls each log that had changed gave, or raises NotDelivered."""
        repositories, reports = Repositories() if self.git else None, []
        for path in logs:
            stamp, bookmark = stamp_of(path), self.bookmarks.get(path)
            if bookmark and bookmark.stamp == stamp:
                continue
            moved = replace(bookmark or Bookmark(), stamp=stamp)
            try:
                reports.append(self._push_log(path, moved, repositories))
            except upload.PartRefused as refusal:
                self.complain(f"{path}: not sent: {refusal}")
                self.refused += 1
                moved = Bookmark(stamp)  # it starts again when the log next changes
            self.bookmarks[path] = moved
        return reports

    def watch(self, find_logs: Callable[[], list[Path]], tell: Callable[[int], None]) -> None:
        """Ends only if the server refuses the very first part, which means a wrong address or key."""
        problem = ""
        while True:
            try:
                if reports := sum(self.push(find_logs())):
                    tell(reports)
                problem = ""
            except NotDelivered as failure:
                if failure.refused and not self.was_answered:
                    raise
                if str(failure) != problem:
                    problem = str(failure)
                    self.complain(f"Not sent yet, and will be tried again: {problem}")
            time.sleep(WATCH_SECONDS)

    def _push_log(self, path: Path, bookmark: Bookmark, repositories: Repositories | None) -> int:
        lines, accepted = usage_lines(path, self.complain, bookmark, repositories), 0
        while part := list(islice(lines, upload.PART_SIZE)):
            body = {"name": log_name(path), "state": bookmark.state, "lines": [line for _, line in part]}
            answer = self.send(self.labels | body)
            self.was_answered = True
            bookmark.state, accepted = answer["state"], accepted + answer["accepted"]
            for rejection in answer["rejected"]:
                self.complain(f"{path}:{part[rejection['index']][0]}: {rejection['error']}")
        return accepted
