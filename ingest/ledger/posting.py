"""Saves changed requests with everything derived from them. Recording, repricing, bills and repairs all end here.

Call these inside `writing`, so that a crash leaves the requests and their sums as they were.
"""

from collections.abc import Sequence

from msgspec import structs

from ingest.calls import flags
from ingest.calls.entry import Entry
from ingest.columns import blocks
from ingest.ledger import key_index, store
from ingest.ledger.lanes import Change, rejudge
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.rollups import RollupChanges
from ingest.ledger.sessions import Sessions
from ingest.models import Request
from ingest.runtime import sql
from pricing.book import stored_card
from pricing.card import Card


def post(
    project: ProjectSettings, changes: list[Change], cards: dict[int, Card], withdrawn: Sequence[Entry] = ()
) -> None:
    """`cards` are the rate cards that the changes use. `withdrawn` requests turned out to be reports of other calls."""
    # Leaving their sessions first has the turns after them judged again.
    leaving = [(entry, structs.replace(entry, session_id="", session_pk=0)) for entry in withdrawn]
    if changes or leaving:
        _save(project, [*changes, *leaving], cards)
    if leaving:
        remove(project, [sessionless for _, sessionless in leaving])


def _save(project: ProjectSettings, changes: list[Change], cards: dict[int, Card]) -> None:
    store.save_cards(cards)
    added = [new for old, new in changes if old is None]
    updated = [(old, new) for old, new in changes if old is not None]
    for entry, pk in zip(added, sql.new_ids(Request, len(added)), strict=True):
        entry.id = pk
    for old, new in updated:
        new.id = old.id

    sessions = Sessions(project.id, [*added, *(entry for pair in updated for entry in pair)])
    for _, new in changes:
        reset_derived_fields(new, project)
    updated += rejudge(changes, sessions.last_seen, lambda pk: cards.get(pk) or stored_card(pk))
    before, after = [old for old, _ in updated], added + [new for _, new in updated]

    store.add(added)
    store.update(updated)
    blocks.stamp(project.id, [entry.id for entry in after])
    key_index.update(before, after)
    rollups = RollupChanges(project)
    rollups.subtract(before)
    rollups.add(after)
    rollups.save()
    sessions.save(rollups.sessions, updated)


def remove(project: ProjectSettings, entries: Sequence[Entry]) -> None:
    """Deletes requests, and takes them out of every index and sum but their sessions'."""
    key_index.update(entries, [])
    rollups = RollupChanges(project)
    rollups.subtract(entries)
    rollups.save()
    sql.delete(Request, ("id",), [(entry.id,) for entry in entries])
    blocks.stamp_deleted(project.id, [entry.id for entry in entries])


def reset_derived_fields(entry: Entry, project: ProjectSettings) -> None:
    """Sets what it spent and saved, and clears what only its session's other turns can tell."""
    estimate = 0 if project.subscription else entry.cost or 0
    entry.spend = estimate if entry.billed_cost is None else entry.billed_cost
    entry.saved = 0 if entry.flags & flags.BILLED_AS_UNCACHED else entry.list_saving
    entry.verdict = "no_input" if entry.session_id else ""
    entry.exempt_input = entry.lost = entry.possible_saving = entry.hour_saving = 0
    entry.lifetime = entry.shrinks = entry.fixed_start = 0
