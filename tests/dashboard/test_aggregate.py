"""`aggregate` against sums of the stored requests, made in plain Python."""

import random
from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations

import pytest

from dashboard.periods import Period, local
from dashboard.queries import names, requests, rollups, shortlist
from dashboard.queries.aggregate import aggregate, answers, every_group, totals_by, totals_of
from dashboard.queries.figures import FIGURES
from dashboard.queries.question import Question
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined
from ingest.columns import duck, schema
from ingest.ledger import store
from ingest.ledger.labels import labels_of
from ingest.ledger.pruning import prune
from ingest.ledger.verify import adopt_time_zone
from ingest.models import Project, Request
from ingest.models.measures import Totals, measure
from pricing.times import microseconds
from tests.events import MODEL, START, event

AWKWARD = "a\"b'; -- $requests"
AUGUST, SEPTEMBER = Period.month_named("2026-08"), Period.month_named("2026-09")


def value_of(entry, dimension):
    time = local(entry.timestamp)
    if dimension.startswith("tag:"):
        return entry.tag_values.get(dimension[4:]) or None
    return {
        "project": entry.project_id,
        "hour": microseconds(time.replace(minute=0, second=0, microsecond=0)),
        "day": time.date(),
        "week": time.date() - timedelta(time.weekday()),
        "month": time.date().replace(day=1),
    }.get(dimension) or (getattr(entry, dimension) or None)


def summed(entries):
    return combined(map(Totals._make, measure(entries))) if entries else Totals()


def plainly(entries, *dimensions):
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple(value_of(entry, dimension) for dimension in dimensions)].append(entry)
    return {key: summed(found) for key, found in groups.items()}


def as_dict(breakdown):
    return {group.key: group.totals for group in breakdown.groups}


@pytest.fixture
def stored(send, project):
    chance = random.Random(3)
    pick = chance.choice
    events = [
        event(
            f"r{n}",
            chance.randrange(3000),
            chance.randrange(3000),
            chance.randrange(3000),
            at=chance.randrange(30 * 86_400),
            model=pick([MODEL, MODEL, "unlisted"]),
            user=pick(["ada", "Ada", "", None]),
            tags=pick([None, {"team": pick("abc"), AWKWARD: pick(["x", AWKWARD])}, {"Team": "中文", f"only{n}": "1"}]),
            status=pick(["ok", "ok", "error"]),
            session_id=pick([f"s{n % 40}", None, None]),
            latency_ms=pick([None, chance.randrange(9000)]),
            billed_cost=pick([None, None, "0.0123"]),
        )
        for n in range(240)
    ]
    send(*events)
    send(*events[:20], to=Project.objects.create(name="other"))
    return store.entries(Request.objects.filter(project=project))


@pytest.fixture
def everything(project):
    return Selection((project.pk,))


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu", "America/Santiago"])
def test_any_grouping_equals_its_requests(stored, everything, project, settings, zone):
    settings.TIME_ZONE = zone
    adopt_time_zone(project.pk, zone)
    rare = [f"tag:{name}" for name in names.tag_names(everything)[schema.MOST_TAG_COLUMNS :][:1]]
    assert rare
    for dimensions in (
        ["model"],
        ["week", "verdict"],
        ["hour"],
        ["user", "day", "tag:team"],
        ["tag:Team", f"tag:{AWKWARD}", "month"],
        ["session_id", "project", "status"],
        ["tag:nowhere", *rare],
    ):
        wanted = plainly(stored, *dimensions)
        assert as_dict(aggregate(everything, dimensions)) == wanted
        assert {group.key: group.totals for group in every_group(everything, dimensions)} == wanted


@pytest.mark.parametrize("dimension", ["day", "session_id"])
def test_pages_of_groups_and_the_rest_add_up(stored, everything, dimension):
    ranked = list(every_group(everything, [dimension]))
    assert [group.totals.spend for group in ranked] == sorted((group.totals.spend for group in ranked), reverse=True)
    for offset in range(0, len(ranked) + 7, 7):
        found = aggregate(everything, [dimension], limit=7, offset=offset)
        assert found.groups == ranked[offset : offset + 7]
        assert found.has_more == (offset + 7 < len(ranked))
        assert combined(group.totals for group in [*found.groups, found.rest]) == found.totals == summed(stored)


@pytest.mark.parametrize("dimension", ["model", "user"])
def test_a_chart_splits_the_groups_the_rest_and_the_whole(stored, everything, dimension):
    found = aggregate(everything, [dimension], figures=["spend"], limit=1, over="week")
    (top,) = found.groups
    inside = [entry for entry in stored if (value_of(entry, dimension),) == top.key]
    outside = [entry for entry in stored if entry not in inside]
    for group, entries in ((top, inside), (found.rest, outside), (found.whole, stored)):
        wanted = {week: totals.spend for (week,), totals in plainly(entries, "week").items()}
        assert {week: figures["spend"] for week, figures in group.over.items()} == wanted


def test_figures_that_are_no_sums(stored, everything):
    found = aggregate(everything, ["user"], figures=list(FIGURES), sort="hit_rate", rising=True)
    parts = [(group, [e for e in stored if (e.user or None,) == group.key]) for group in found.groups]
    for group, entries in [*parts, (found.whole, stored)]:
        figures, totals = group.figures, summed(entries)
        in_sessions = [entry for entry in entries if entry.session_pk]
        latencies = sorted(entry.latency_ms for entry in entries if entry.latency_ms is not None)
        known = [entry for entry in entries if entry.cost is not None or entry.billed_cost is not None]
        assert figures["hit_rate"] == totals.hit_rate and figures["tokens"] == totals.total
        assert figures["sessions"] == len({entry.session_pk for entry in in_sessions})
        assert figures["spend_per_session"] == summed(in_sessions).spend // figures["sessions"]
        assert figures["spend_per_request"] == totals.spend // len(known)
        assert figures["error_rate"] == sum(entry.status == "error" for entry in entries) / len(entries)
        assert figures["latency_p50"] == latencies[(len(latencies) - 1) // 2]
    rates = [group.figures["hit_rate"] for group in found.groups]
    assert rates == sorted(rates)


@pytest.mark.parametrize("limit", ["grouping.MANY_GROUPS", "percentiles.LATENCIES_PER_MB"])
@pytest.mark.parametrize(("dimension", "over"), [("user", "week"), ("session_id", None), ("tag:only7", "day")])
def test_percentiles_are_the_same_however_they_are_found(stored, everything, monkeypatch, dimension, over, limit):
    def answers():
        asked = {"figures": list(FIGURES), "sort": "latency_p95"}
        return (
            aggregate(everything, [dimension], limit=2, over=over, **asked),
            list(every_group(everything, [dimension], **asked)),
        )

    usual = answers()
    monkeypatch.setattr(f"dashboard.queries.{limit}", 0)
    assert answers() == usual


@pytest.mark.parametrize("group_by", [["tag:trace"], ["user", "tag:trace", "day"]])
@pytest.mark.parametrize(("sort", "offset"), [("spend", 0), ("tokens", 4), ("saved", 0)])
def test_a_shortlist_gives_the_groups_that_summing_all_gives(send, project, monkeypatch, group_by, sort, offset):
    chance = random.Random(5)
    traces = [str(n) for n in range(500)] + ["many small calls"] * 40 + [None] * 9
    send(
        *(
            event(f"r{n}", int(100 * chance.paretovariate(1)), n % 3, n % 7, at=n * 900, tags={"trace": trace})
            for n, trace in enumerate(traces)
        )
    )

    def answer():
        return aggregate(Selection((project.pk,)), group_by, sort=sort, limit=5, offset=offset, over="day")

    usual, conditions, condition = answer(), [], shortlist.condition
    monkeypatch.setattr(shortlist, "FEWEST_REQUESTS", 0)
    monkeypatch.setattr(shortlist, "condition", lambda *asked: conditions.append(condition(*asked)) or conditions[-1])
    assert answer() == usual
    assert bool(conditions[0]) == (sort != "saved")  # a saving may be negative, so a bin's sum bounds nothing


@pytest.mark.parametrize(
    ("figure", "over"), [("hit_rate", "week"), ("sessions", "week"), ("latency_p95", "week"), ("spend", "day")]
)
def test_questions_asked_together_have_the_answers_that_they_have_alone(stored, everything, figure, over):
    table = Question(["week", "user", "tag:team"], sort=figure, limit=4, offset=1)
    chart = Question(["user", "tag:team"], limit=2, over=over)
    alone = [answers(everything, [figure], question)[0] for question in (table, chart)]
    assert answers(everything, [figure], table, chart) == alone


def test_the_copy_stands_in_for_rollups_that_are_many(stored, everything, project, monkeypatch):
    prune(project.pk, (START + 5 * 86_400) * 10**6)
    usual = aggregate(everything, ["model", "verdict"], over="week", limit=3)
    assert rollups.are_quicker(everything)
    monkeypatch.setattr(rollups, "FEW_ROWS", 0)
    assert not rollups.are_quicker(everything)
    assert aggregate(everything, ["model", "verdict"], over="week", limit=3) == usual


def test_prices_count_the_same_requests_where_rollups_are_many(stored, project, api, monkeypatch):
    prune(project.pk, (START + 5 * 86_400) * 10**6)
    usual = api("prices")
    unlisted = next(row for row in usual["results"] if row["model"] == "unlisted")
    assert unlisted["requests"] == sum(entry.model == "unlisted" for entry in stored)
    assert unlisted["unpriced_requests"] == Request.objects.filter(project=project, cost=None).count()
    monkeypatch.setattr(rollups, "FEW_ROWS", 0)
    assert api("prices") == usual


def test_any_set_of_projects_gives_only_their_requests(send):
    projects = [Project.objects.create(name=f"p{n}") for n in range(5)]
    for one in projects:
        send(event("a", user=str(one.pk)), to=one)
    for size in range(len(projects) + 1):
        for pks in combinations([one.pk for one in projects], size):
            assert set(totals_by(Selection(pks), "user")) == set(map(str, pks))


def test_a_streamed_sum_past_64_bits_stays_exact(db):
    assert list(duck.stream("SELECT 1::HUGEINT, (1::HUGEINT << 70) + 1", {})) == [(1, 2**70 + 1)]


def test_the_names_that_files_list_are_those_of_the_projects_requests(stored, everything, send):
    send(event("elsewhere", tags={"secret": "x"}), to=Project.objects.get(name="other"))
    wanted = {name for entry in stored for name in entry.tag_values}
    assert set(names.tag_names_around(everything)) == set(names.tag_names(everything)) == wanted


def test_named_groups_come_in_their_order(stored, everything):
    wanted = plainly(stored, "user", "month")
    keys = [(None, AUGUST.first), ("nobody", AUGUST.first), ("Ada", SEPTEMBER.first)]
    found = aggregate(everything, ["user", "month"], keys=keys)
    assert [(group.key, group.totals) for group in found.groups] == [(key, wanted[key]) for key in keys[::2]]
    assert aggregate(everything, ["user"], keys=[]).rest.totals == summed(stored)


def test_nothing_is_counted_as_zero_and_averaged_as_unknown(everything):
    found = aggregate(everything, ["user"], figures=list(FIGURES), over="day")
    assert found.groups == [] and found.whole.figures == found.rest.figures
    assert found.totals == Totals() and found.whole.figures["latency_p95"] is None


def test_the_markup_is_the_one_that_pruning_keeps(stored, everything):
    wanted = defaultdict(int)
    for entry in stored:
        wanted[next((int(value) for name, value in labels_of(entry) if name.startswith("markup:")), None)] += 1
    assert len(wanted) > 5
    assert {percent: totals.requests for percent, totals in totals_by(everything, "markup").items()} == wanted


@pytest.mark.parametrize("sort", requests.SORTS)
def test_requests_page_both_ways_in_any_order(stored, everything, sort, monkeypatch):
    monkeypatch.setattr(duck, "_ROWS_PER_FETCH", 7)
    column = {"recent": "timestamp", "latency": "latency_ms"}.get(sort, sort)
    chosen = replace(everything, at_least={"spend": 1})
    wanted = [entry for entry in stored if entry.spend]
    wanted.sort(key=lambda e: (-1 if getattr(e, column) is None else getattr(e, column), e.id), reverse=True)
    pages = [requests.page(chosen, 50, sort)]
    while pages[-1].next:
        pages.append(requests.page(chosen, 50, sort, before=pages[-1].next))
    assert [entry for page in pages for entry in page.entries] == wanted == list(requests.every(chosen, sort))
    assert [requests.page(chosen, 50, sort, after=page.previous) for page in pages[1:]] == pages[:-1]
    assert pages[0].previous is None


class TestAfterPruning:
    @pytest.fixture(autouse=True)
    def _prune(self, stored, project):
        self.gone = prune(project.pk, (START + 21 * 86_400) * 10**6)
        assert 0 < self.gone < len(stored)

    @pytest.mark.parametrize("dimensions", [["model", "day"], ["user"], ["month", "tag:team"], ["tag:Team", "project"]])
    def test_what_rollups_keep_is_whole(self, stored, everything, dimensions):
        found = aggregate(everything, dimensions)
        assert (as_dict(found), found.pruned) == (plainly(stored, *dimensions), None)

    @pytest.mark.parametrize("values", [["a"], [None], ["b", None]])
    def test_one_label_still_filters_whole_months(self, stored, project, values):
        wanted = [e for e in stored if value_of(e, "tag:team") in values and e.timestamp < AUGUST.end]
        assert totals_of(Selection.of([project.pk], AUGUST).where("tag:team", *values)) == summed(wanted)

    def test_what_no_group_can_be_told_for_stays_in_the_totals(self, stored, everything):
        found = aggregate(everything, ["user", "model"], figures=list(FIGURES))
        assert found.totals == summed(stored) and found.rest.totals.requests == self.gone
        assert (found.pruned.requests, found.pruned.in_totals) == (self.gone, True)

    def test_what_cannot_be_filtered_is_left_out_and_counted(self, project):
        part = Selection.of([project.pk], Period(date(2026, 8, 20), SEPTEMBER.last)).where("user", "ada")
        found = aggregate(part)
        assert found.totals == summed(list(requests.every(part)))
        assert found.pruned.requests and not found.pruned.in_totals and found.pruned.days.first == date(2026, 8, 20)

    def test_later_days_hide_nothing(self, project):
        later = Selection.of([project.pk], Period(date(2026, 9, 7), SEPTEMBER.last))
        assert aggregate(later, ["user", "model"]).pruned is None
