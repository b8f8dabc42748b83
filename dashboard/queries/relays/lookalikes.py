"""Rows that found no call, though the user has one with the same counts at another time. Both are in the totals."""

from bisect import bisect_left
from collections import defaultdict
from statistics import median_low
from typing import NamedTuple

from dashboard.queries.relays.charges import Charge
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from ingest.calls.relay_row import MAX_CLOCK_AHEAD
from ingest.ledger.identity.likeness import DISTINCTIVE_OUTPUT, plain_name
from ingest.ledger.identity.relay_pairs import CLOCK_ERROR_MICROSECONDS, DISTINCTIVE_INPUT

_REACH = MAX_CLOCK_AHEAD * 10**6
_LEAST_TO_SHOW_A_CLOCK = 3
_UNBILLED_CALLS = """SELECT project_id, model, input, output, timestamp FROM (FROM $requests WHERE billed IS NULL)
    SEMI JOIN (SELECT unnest($inputs) AS input, unnest($outputs) AS output) USING (input, output)
    ORDER BY timestamp"""


class Lookalike(NamedTuple):
    charge: Charge
    later_by: int  # microseconds from the user's record to the row's end, as the relay dates it


def find(projects: tuple[int, ...], charges: list[Charge]) -> list[Lookalike]:
    """`charges` are in order of time. Each call stands for one row at most."""
    alone = [charge for charge in charges if not charge.is_recorded and _is_distinctive(charge)]
    if not alone:
        return []
    counts = {
        "inputs": [charge.row.tokens.input for charge in alone],
        "outputs": [charge.row.tokens.output for charge in alone],
    }
    nearby = Selection(projects, alone[0].timestamp - _REACH, alone[-1].timestamp + _REACH)
    times_of_calls = defaultdict(list)
    for project_id, model, size, output, time in scan(nearby, _UNBILLED_CALLS, counts):
        times_of_calls[project_id, plain_name(model or ""), size, output].append(time)
    found = []
    for charge in alone:
        row = charge.row
        for model in (row.model, row.upstream_model):
            times = times_of_calls[charge.project_id, plain_name(model), row.tokens.input, row.tokens.output]
            first = bisect_left(times, charge.timestamp - _REACH)
            if first < len(times) and times[first] <= charge.timestamp + _REACH:
                found.append(Lookalike(charge, row.logged_at - times.pop(first)))
                break
    return found


def clock_ahead(found: list[Lookalike]) -> int | None:
    """The seconds by which the relay's clock is ahead, to the minute, if that would join most of them."""
    if len(found) < _LEAST_TO_SHOW_A_CLOCK:
        return None
    seconds = 60 * round(median_low(one.later_by for one in found) / (60 * 10**6))
    explained = sum(abs(one.later_by - seconds * 10**6) <= CLOCK_ERROR_MICROSECONDS for one in found)
    return seconds if explained * 2 > len(found) else None


def _is_distinctive(charge: Charge) -> bool:
    tokens = charge.row.tokens
    return tokens.input >= DISTINCTIVE_INPUT and (tokens.output or 0) >= DISTINCTIVE_OUTPUT
