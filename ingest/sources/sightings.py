"""The way in for sources that hold more than calls, and that may show one call under several ids."""

from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import NamedTuple, TypeVar

from msgspec import json

from ingest.calls.event import Event, EventError
from ingest.intake import accept
from ingest.intake.scrub import to_report
from ingest.ledger.copies import Claimant, sift
from ingest.times import now

BATCH = 2000
Item = TypeVar("Item")


class Sighting(NamedTuple):
    """An event, with its keys in `ingest.ledger.copies`."""

    event: Event
    originals: tuple[str, ...] = ()
    copy: str = ""
    loose: bool = False


class Intake:
    """Records sightings a batch at a time, so that any number of them takes the same memory."""

    def __init__(self, project_id: int) -> None:
        self.project_id = project_id
        self.accepted = 0
        self._waiting: list[Claimant] = []

    def add(self, sighting: Sighting | None) -> None:
        """Raises `EventError`."""
        if sighting:
            self._waiting.append(Claimant(to_report(sighting.event, now()), *sighting[1:]))
            if len(self._waiting) >= BATCH:
                self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if reports := sift(self.project_id, waiting):
            accept.accept(self.project_id, reports)
        self.accepted += len(waiting)


def take(project_id: int, items: Iterable[Item], adapt: Callable[[Item], Sighting | None]) -> accept.Outcome:
    """Like `accept.take`. An item that `adapt` finds no call in is passed over."""
    door, rejected = Intake(project_id), []
    with accept.turn():
        for position, item in enumerate(items):
            try:
                door.add(adapt(item))
            except EventError as error:
                rejected.append(accept.Rejection(position, str(error)))
        door.flush()
    return accept.Outcome(door.accepted, rejected)


def stable_id(prefix: str, *facts: object) -> str:
    """For a call that has no id of its own, so that reading it again changes nothing."""
    return f"{prefix}_{sha256(json.encode(facts, order='deterministic')).hexdigest()[:32]}"
