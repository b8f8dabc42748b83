"""One call, one row: decides which call each report belongs to.

A report arrives under the id that `ingest.intake.scrub` gave it. Each step below may then move it. All of them work
on the stored calls as well as the new reports, so the order of arrival does not matter. A new source adds keys to its
events, and a new way to match calls adds a step.
"""

from ingest.calls.report import Report
from ingest.ledger.identity import (
    ancestors,
    continued_runs,
    duplicates,
    moments,
    relay_rows,
    request_ids,
    reused_ids,
    tombstones,
)
from ingest.ledger.identity.calls import Calls
from ingest.ledger.locks import ProjectSettings


def resolve(project: ProjectSettings, by_call_id: dict[str, list[Report]], labels: list[Report]) -> Calls:
    """Call it inside `writing`, and record the result in the same transaction. It changes no request."""
    calls = Calls(project.id, by_call_id, labels)
    has_several_sources = moments.note_sources(project, by_call_id) == moments.MIXED
    if has_several_sources:
        moments.follow_earlier_joins(calls)
    if project.pruned:
        tombstones.drop_replays(calls)
    continued_runs.subtract_earlier_results(calls)
    reused_ids.split(calls)
    request_ids.join(calls)
    ancestors.inherit_labels(calls)
    duplicates.fold(calls)
    if has_several_sources:
        moments.join(calls)
    if project.pruned:
        tombstones.drop_other_reports(calls)
        tombstones.drop_relay_rows(calls)
    partners = relay_rows.partners(calls)
    if project.pruned:
        tombstones.drop_rows_like_pruned_calls(calls, partners)
    calls.place_relay_rows(partners)
    return calls
