from io import StringIO
from itertools import count, permutations

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from ingest.bills import importing
from ingest.bills.matching import requests_named
from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.reports import unpack
from ingest.ledger.verify import verify
from ingest.models import Bill, BillLine, Project, Request
from ingest.times import now
from pricing import book
from pricing.money import usd_text
from tests.events import MONTH, START, event
from tests.statements_run import statements_run


@pytest.fixture(autouse=True)
def small_pages_and_sound_totals(project, monkeypatch):
    monkeypatch.setattr(importing, "PAGE", 2)
    yield
    for each in Project.objects.all():
        assert not verify(each.pk).differences
    for bill in Bill.objects.filter(daily=False):
        assert bill.matched + bill.unmatched + bill.replaced == bill.rows
    charged = sum(Request.objects.filter(bill__gt=0).values_list("billed_cost", flat=True))
    assert charged == sum(Bill.objects.values_list("matched_amount", flat=True))


@pytest.fixture
def bill(project, tmp_path):
    def run(*rows, header="request_id,cost", provider="anthropic", to=project, **options):
        (file := tmp_path / "bill.csv").write_text("\n".join([header, *rows]))
        said = StringIO()
        call_command("import_bill", file, project=to.name, provider=provider, stdout=said, stderr=said, **options)
        return said.getvalue()

    return run


def billed(**where):
    rows = Request.objects.filter(**where).order_by("timestamp", "call_id").values_list("billed_cost", flat=True)
    return [None if ticks is None else usd_text(ticks) for ticks in rows]


def retry(number, **fields):
    return event("shared", at=number, response={"id": f"msg_{number:020}"}, **fields)


def test_rows_match_on_any_id_and_the_unmatched_add_nothing(send, bill, api):
    send(event("own"), event("b", at=1, upstream_request_id="up"), retry(2), event("unbilled", at=3))
    said = bill("own,1", "up,2", f"msg_{2:020},3", "never-seen,4")
    assert billed() == ["1", "2", "3", None]
    assert "Matched to a request: 3, for $6." in said and "so far: 1, for $4." in said
    assert api(f"months/{MONTH}")["totals"]["spend"] == "6.0012"


def test_a_bill_flags_a_lost_cache_discount_and_leaves_the_cost(send, bill, api):
    send(event("a", 1000, 0, 100_000))
    bill("a,0.203")
    assert (api("requests/a")["cost"], api("requests/a")["flags"]) == (
        "0.023",
        ["billed_differs", "billed_as_uncached"],
    )


def test_a_row_waits_for_its_request_or_for_its_upstream_id(send, bill):
    bill("late,1", "up,2")
    send(event("late", timestamp=None), event("b"))
    assert billed() == [None, "1"]
    send(event("b", upstream_request_id="up"))
    assert billed() == ["2", "1"] and not Bill.objects.get().unmatched


def test_a_row_matches_any_id_that_its_call_was_reported_under(send, bill):
    send(event("a", upstream_request_id="up"))
    bill("up,2")
    send(event("a", output=900, upstream_request_id="other"))
    assert billed() == ["2"] and Bill.objects.get().unmatched == 0


def test_a_bill_outranks_later_reports_and_survives_new_prices(send, bill, project):
    send(event("a", billed_cost=5))
    bill("a,1")
    send(event("a", output=900, billed_cost=7))
    (stored,) = store.entries(Request.objects.all())
    again = Costing(book.current()).entry(project.pk, unpack(stored), stored, reprice=True)
    assert billed() == ["1"] and (again.billed_cost, again.bill) == (stored.billed_cost, stored.bill)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["shared,1,"], [None, "1", None]),
        (["shared,2,", "shared,1,"], ["2", "1", None]),
        ([f"shared,2,{START + 1}", f"shared,1,{START}"], ["1", "2", None]),
        (["shared,1,", f"msg_{1:020},5,"], ["1", "5", None]),
    ],
)
def test_retries_share_no_row_in_any_order_of_arrival(send, bill, rows, expected):
    calls = [retry(0, output=900), retry(1), event("shared", at=2, status="error", usage=None)]
    for number, steps in zip(count(), permutations([*calls, None])):
        to = Project.objects.create(name=f"p{number}")
        for call in steps:
            send(call, to=to) if call else bill(*rows, header="id,cost,time", to=to)
        assert billed(project=to) == expected, steps


def test_rows_for_one_request_add_up(send, bill):
    send(event("a", upstream_request_id="up"))
    bill("a,1", "x,9", "y,9", "a,0.5", "up,0.25", "a,-0.05")
    assert billed() == ["1.7"]


def test_a_corrected_bill_replaces_and_a_refund_subtracts(send, bill):
    send(event("a", upstream_request_id="up"), event("b", at=1), event("c", at=2))
    bill("a,1", "b,2", "c,3")
    bill("up,0.5", "b,1.5", "c,-1")
    assert billed() == ["0.5", "1.5", "2"]


def test_a_repeated_or_resaved_bill_changes_nothing_even_after_a_correction(send, bill):
    send(event("a"))
    bill("a,1.5", "b,2")
    bill("a,1")
    assert "nothing changed" in bill("b;2,00", "a;1,50", header="\ufeffAugust\nRequest ID;Cost")
    assert billed() == ["1"] and Bill.objects.count() == 2


def test_removing_a_bill_brings_back_the_earlier_figures(send, bill, api):
    send(event("a", billed_cost=5), event("b", at=1), event("c", at=2))
    bill("a,1", "b,2")
    bill("a,10", "b,20", "c,30", "d,40")
    importing.remove_bill(Bill.objects.latest("pk").pk)
    assert billed() == ["1", "2", None]
    importing.remove_bill(Bill.objects.get().pk)
    assert billed() == ["5", None, None] and api("requests/b")["flags"] == [] and not BillLine.objects.exists()


def test_a_senders_own_id_matches_only_its_named_provider(send, bill):
    send(event("named"), event("inferred", at=1, provider=None), event("c", at=2, upstream_request_id="up"))
    bill("named,1", "inferred,2", "up,3", provider="a-relay")
    assert billed() == [None, "2", "3"]


def test_a_bill_stays_in_its_project(send, bill):
    send(event("a"))
    bill("a,1", to=Project.objects.create(name="other"))
    assert billed() == [None]


def test_new_calls_look_up_no_row_once_every_row_is_matched(send, bill):
    send(event("a"))
    bill("a,1")
    with statements_run() as statements:
        send(event("b", timestamp=now() + 1))
    assert not any(BillLine._meta.db_table in text for text, _ in statements)


def test_an_import_that_broke_off_counts_for_nothing_and_can_be_run_again(send, bill):
    bill("a,1")
    Bill.objects.update(state=Bill.State.READING)
    send(event("a"))
    assert billed() == [None]
    bill("a,1")
    assert billed() == ["1"] and BillLine.objects.count() == 1


def test_a_refused_file_names_the_option_and_stores_nothing(bill):
    with pytest.raises(CommandError, match=r"in EUR.*--rate"):
        bill("a,1", "b,€2")
    assert not Bill.objects.exists()


def test_a_column_that_repeats_one_value_is_not_taken_for_ids(bill):
    with pytest.raises(CommandError, match=r"Line 102: over 100 rows have this id.*--id-column"):
        bill(*["account-7,1"] * 200)


def test_a_file_with_only_a_header_is_refused(bill):
    with pytest.raises(CommandError, match="no charge that can be read"):
        bill()


def test_finding_a_request_by_id_reads_no_other(send, project):
    if connection.vendor != "sqlite":
        pytest.skip("counts SQLite's steps")
    send(*(event(f"r{n}", response={"id": f"msg_{n:020}"}, upstream_request_id=f"up{n}") for n in range(500)))
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    found = requests_named(project.pk, ["up250"])
    connection.connection.set_progress_handler(None, 1)
    assert [entry.request_id for entry in found] == ["r250"] and len(steps) < 500


def test_a_row_that_is_repeated_exactly_is_counted_and_pointed_out(send, bill, api, admin_client):
    send(event("a"), event("b", at=1))
    said = bill("a,1,input", "a,1,output", "b,2,", "b,2,", header="id,cost,item")
    assert billed() == ["2", "4"] and "in every cell: 1, for 2 USD, the first on line 5" in said
    assert api("bills")["results"][0]["repeated"] == 1 and "1 repeated row" in admin_client.get("/billing").text
    assert "charged twice" in admin_client.get(f"/billing/bills/{Bill.objects.get().pk}").text
    bill("a,1,input", "a,1,output", "b,2,", header="id,cost,item")
    assert billed() == ["2", "2"]


def test_a_refund_that_two_overlapping_exports_hold_is_subtracted_once(send, bill):
    send(event("a"))
    for rows in (["a,1"], ["a,-0.2", "b,1"], ["a,-0.2", "c,1"]):
        bill(*rows)
    assert billed() == ["0.8"]


def test_an_import_that_was_killed_while_matching_says_that_it_applies_the_rest(send, bill, monkeypatch):
    send(*(event(name, at=n) for n, name in enumerate("abc")))
    match = importing.match

    def dies_on_the_second_page(project, ids, costing):
        if "c" in ids:
            raise KeyboardInterrupt
        match(project, ids, costing)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(importing, "match", dies_on_the_second_page)
        bill("a,1", "b,2", "c,3")
    assert billed() == ["1", "2", None]
    said = bill("a,1", "b,2", "c,3")
    assert billed() == ["1", "2", "3"] and "applies the rest" in said and "nothing changed" not in said
    assert "nothing changed" in bill("a,1", "b,2", "c,3")


def test_a_dry_run_gives_the_total_and_stores_nothing(bill):
    assert "Rows: 2, for $3." in bill("a,1", "b,2", dry_run=True) and not Bill.objects.exists()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["a,0.02"], "agrees"),
        (["a,0.03"], "other"),
        (["a,0.0200"], "other"),
        (["a,0.01", "a,0.02"], "agrees"),
        (["a,0.20"], "as_uncached"),
    ],
)
def test_a_charge_in_whole_cents_is_compared_within_its_rounding(send, bill, rows, cause):
    send(event("a", 1000, 0, 100_000))  # $0.023, or $0.203 with no cache
    bill(*rows)
    assert Request.objects.get().cause == cause
    send(event("a", 1000, 0, 100_000, user="ada"))
    assert Request.objects.get().cause == cause
