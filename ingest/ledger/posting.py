"""Posts changed requests to the ledger. Recording, repricing, bills and repairs all end here."""

from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.ledger.lanes import Change, rejudge
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.rollups import Sums, series_of
from ingest.ledger.sessions import Sessions
from ingest.models import Label, Request
from ingest.runtime import sql
from pricing.book import stored_card
from pricing.card import Card

LABEL_COLUMNS = ("label", "timestamp", "request_pk")


def post(project: ProjectSettings, changes: list[Change], cards: dict[int, Card]) -> None:
    """Saves requests with everything derived from them. Call it inside `writing`, with the cards they newly use."""
    if not changes:
        return
    store.save_cards(cards)
    added = [new for old, new in changes if old is None]
    updated = [(old, new) for old, new in changes if old is not None]
    for entry, pk in zip(added, sql.new_ids(Request, len(added)), strict=True):
        entry.id = pk
    for old, new in updated:
        new.id = old.id
    sessions = Sessions(project.id, [*added, *(entry for pair in updated for entry in pair)])
    for _, new in changes:
        settle(new, project)
    updated += rejudge(changes, sessions.last_seen, lambda pk: cards.get(pk) or stored_card(pk))
    current = added + [new for _, new in updated]
    for entry in current:
        entry.series = series_of(entry)

    store.add(added)
    store.update(updated)
    sums = Sums(project)
    before, after = set(sums.count((old for old, _ in updated), -1)), sums.count(current)
    sql.delete(Label, LABEL_COLUMNS, list(before.difference(after)) if before else [])
    sql.insert(Label, LABEL_COLUMNS, sorted(row for row in after if row not in before))
    sums.save()
    moved = {
        old.session_pk for old, new in updated if (old.session_pk, old.timestamp) != (new.session_pk, new.timestamp)
    }
    sessions.save(sums.sessions, moved - {0})


def remove(project: ProjectSettings, entries: list[Entry]) -> None:
    """Deletes requests, and takes them out of every sum but their sessions'."""
    sums = Sums(project)
    sql.delete(Label, LABEL_COLUMNS, sums.count(entries, -1))
    sums.save()
    sql.delete(Request, ("id",), [(entry.id,) for entry in entries])


def settle(entry: Entry, project: ProjectSettings) -> None:
    """Sets the derived fields that depend on no other request."""
    estimate = 0 if project.subscription else entry.cost or 0
    entry.spend = estimate if entry.billed_cost is None else entry.billed_cost
    entry.verdict = "no_input" if entry.session_id else ""
    entry.exempt_input = entry.lost = entry.hour_saving = entry.lifetime = 0
