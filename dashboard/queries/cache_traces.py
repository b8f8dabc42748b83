"""When each diagnosed problem began, and its worst sessions. Two scans serve any number of diagnoses."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from dashboard.periods import local, midnight
from dashboard.queries.cache_traffic import Cell, Traffic
from dashboard.queries.diagnosis import Diagnosis
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection

WORST_SESSIONS = 3


class WorstSession(NamedTuple):
    pk: int
    session_id: str
    money: int
    turns: int


class Trace(NamedTuple):
    traffic: Traffic
    began: int  # its first request, leaving out earlier days on which it was much rarer
    worst_sessions: list[WorstSession]

    @property
    def may_be_older(self) -> bool:
        """It is there from the model's first day in the period, and the model was in use before."""
        return local(self.began).date() <= self.traffic.first_day and self.traffic.has_earlier_days


def traces(selection: Selection, diagnoses: Sequence[Diagnosis]) -> dict[Diagnosis, Trace]:
    first_times, worst = _first_times(selection, diagnoses), _worst_sessions(selection, diagnoses)
    found = {}
    for diagnosis in diagnoses:
        traffic, times = diagnosis.traffic, [diagnosis.first_call] if diagnosis.first_call else []
        if sums := diagnosis.first_sums:
            day = sums[0].day
            seen = (
                part.first_seen or first_times.get((traffic.provider, traffic.model, day, part.cell)) for part in sums
            )
            times.append(min(filter(None, seen), default=midnight(day)))  # pruned requests have no time
        found[diagnosis] = Trace(traffic, min(times), worst[traffic.provider, traffic.model, diagnosis.verdict])
    return found


def _first_times(selection: Selection, diagnoses: Sequence[Diagnosis]) -> dict[tuple[str, str, date, Cell], int]:
    """For the sums that came from the rollups."""
    sums = [part for diagnosis in diagnoses for part in diagnosis.first_sums if not part.first_seen]
    if not sums:
        return {}
    days = {part.day for part in sums}
    narrowed = selection.where("day", *days)
    narrowed = narrowed.where("verdict", *{part.cell.verdict or None for part in sums})
    rows = scan(
        narrowed, "SELECT provider, model, day, verdict, streamed, cause, min(timestamp) FROM $requests GROUP BY ALL"
    )
    return {
        (provider or "", model or "", day, Cell(verdict or "", streamed, cause or "")): time
        for provider, model, day, verdict, streamed, cause, time in rows
    }


def _worst_sessions(
    selection: Selection, diagnoses: Sequence[Diagnosis]
) -> dict[tuple[str, str, str | None], list[WorstSession]]:
    """By provider, model and verdict."""
    found: dict[tuple[str, str, str | None], list[WorstSession]] = defaultdict(list)
    if not (verdicts := {diagnosis.verdict for diagnosis in diagnoses if diagnosis.verdict}):
        return found
    statement = f"""SELECT provider, model, verdict, min_by(
            (session_pk, session_id, money, turns), (-money, -turns, session_id), {WORST_SESSIONS}
        ) FROM (
            SELECT provider, model, verdict, session_pk, session_id,
                sum(lost + possible_saving) AS money, count(*) AS turns
            FROM $requests GROUP BY ALL
        ) GROUP BY ALL"""
    for provider, model, verdict, sessions in scan(selection.where("verdict", *verdicts), statement):
        found[provider or "", model or "", verdict] = list(map(WorstSession._make, sessions))
    return found
