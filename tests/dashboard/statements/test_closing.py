import pytest
from django.core.management import CommandError
from django.utils import timezone

from dashboard.periods import Period
from dashboard.queries import rollups
from dashboard.statements import closing
from dashboard.statements.charges import charges
from dashboard.statements.scope import WHOLE
from ingest.columns import duck
from ingest.models import Project, PrunedUsage
from tests.events import MODEL, RATES

APRIL, MAY, JUNE, JULY = "2026-04", "2026-05", "2026-06", "2026-07"


def prune_all(books):
    books.manage("prune", "--older-than", "1")


def test_a_closed_statement_stays_put_and_changes_are_explained(books, set_prices):
    billed = books.spend("1", team="a", user="ada")
    books.spend("2", team="b", provider="openai")
    books.manage("close_month", MAY)
    closed, focus = books.every_grouping(MAY), charges(Period.month_named(MAY), WHOLE)
    assert focus.rows[0].bucket_costs["uncached_input"] == 10**10

    books.spend("0.50", team="c", provider="openai", tags={"new": "x"})
    books.bill(f"request_id,cost_usd\n{billed},1.25\n")
    assert books.reasons(JUNE) == [(MAY, "0.25", "billed"), (MAY, "0.50", "late_requests")]
    assert books.amounts(JUNE, column="adjustment") == {"c": "0.50", "a": "0.25"}
    assert books.amounts(JUNE, "tag:new") == {"x": "0.50", None: "0.25"}
    books.manage("close_month", JUNE)
    set_prices({MODEL: RATES | {"input_cost_per_token": "0.000001"}})
    books.manage("reprice")
    prune_all(books)
    assert books.reasons(JULY) == [(MAY, "-1.25", "repriced")]
    assert books.amounts(JULY) == {"c": "-0.25", "b": "-1.00"}

    Project.objects.update(name="renamed")
    books.move_to("Asia/Tokyo")
    for path in duck.folder().glob("*.parquet"):
        path.unlink()
    assert (books.every_grouping(MAY), charges(Period.month_named(MAY), WHOLE)) == (closed, focus)


def test_a_statement_is_the_same_where_rollups_are_many(books, monkeypatch):
    books.spend("1", team="a", user="ada")
    prune_all(books)
    books.spend("2", "2026-05-31T23:59:59Z", project="other", provider="openai", model="unlisted")
    books.spend("4", "2026-06-01T00:00:00Z", team="b")
    books.invoice(MAY, "3.33")
    usual = books.every_grouping(MAY), books.every_grouping(JUNE)
    monkeypatch.setattr(rollups, "FEW_ROWS", 0)
    assert (books.every_grouping(MAY), books.every_grouping(JUNE)) == usual


def test_an_invoice_settles_its_month_until_it_changes(books):
    books.spend("1", team="a")
    books.invoice(MAY, "2")
    books.manage("close_month", MAY)
    books.spend("1", team="b")
    books.spend("2", team="b", project="lab")
    assert books.statement(JUNE)["lines"] == []
    assert "an adjustment in June 2026" in books.invoice(MAY, "4")
    assert books.amounts(JUNE) == {"b": "3.00", "a": "-1.00"}
    assert books.reasons(JUNE) == [(MAY, "2.00", "invoice_corrected"), (MAY, "0.00", "invoice_corrected")]
    books.manage("remove_invoice", MAY, "--provider", "anthropic")
    assert books.total(JUNE) == "2.00"


def test_a_reopened_month_does_not_charge_what_a_later_one_carried(books):
    books.spend("1", team="a")
    books.manage("close_month", MAY)
    books.invoice(MAY, "1.50")
    assert books.reasons(JUNE) == [(MAY, "0.50", "invoice_recorded")]
    books.manage("close_month", JUNE)
    books.manage("reopen_month", MAY)
    assert (books.total(MAY), books.reasons(MAY)) == ("1.00", [(MAY, "-0.50", "carried")])
    books.manage("close_month", MAY)
    assert books.total(JULY) == "0.00"
    books.manage("reopen_month", JUNE)
    assert books.amounts(JUNE) == {"a": "0.50"}


@pytest.mark.parametrize("pruned", [False, True])
def test_a_new_time_zone_leaves_a_closed_months_edge_where_it_was(books, pruned):
    books.spend("1", "2026-05-31T20:00:00Z", team="a")
    books.spend("2", "2026-04-30T20:00:00Z", team="a")
    books.invoice(MAY, "1")
    books.manage("close_month", MAY)
    books.move_to("Asia/Kolkata")
    if pruned:
        prune_all(books)
    assert [books.total(month) for month in (APRIL, MAY, JUNE)] == ["2.00", "1.00", "0.00"]
    assert "From 1 Jun 2026, 05:30 until" in books.client.get(f"/months/{JUNE}/statement").text


def test_only_an_ended_open_month_can_be_closed(books):
    with pytest.raises(CommandError, match="has not ended"):
        books.manage("close_month", f"{timezone.localdate().year + 2}-01")
    with pytest.raises(CommandError, match="is not closed"):
        books.manage("reopen_month", MAY)
    with pytest.raises(CommandError, match="YYYY-MM"):
        books.manage("close_month", "May")
    books.manage("close_month", MAY)
    with pytest.raises(CommandError, match="closed already"):
        books.manage("close_month", MAY)


@pytest.mark.django_db(transaction=True)
def test_an_event_that_lands_while_closing_is_an_adjustment(books, elsewhere, monkeypatch):
    books.spend("1", team="a")
    list_doubts = closing.doubts

    def with_an_event(statement):
        elsewhere(lambda: books.spend("2", team="b"))
        return list_doubts(statement)

    monkeypatch.setattr(closing, "doubts", with_an_event)
    books.manage("close_month", MAY)
    assert (books.amounts(MAY), books.amounts(JUNE)) == ({"a": "1.00"}, {"b": "2.00"})


def test_a_deleted_project_keeps_what_it_was_charged(books):
    books.spend("1", user="ada")
    books.spend("1", project="lab", user="bob")
    books.spend("1", project="lab", user="bob", provider="openai")
    books.invoice(MAY, "4")
    books.manage("close_month", MAY)
    closed = books.every_grouping(MAY)
    books.manage("delete_project", "lab", "--yes")
    assert books.every_grouping(MAY) == closed and books.total(JUNE) == "0.00"
    books.manage("reopen_month", MAY)
    books.invoice(MAY, "5")
    books.manage("close_month", MAY)
    books.manage("erase_end_user", "bob", "--yes")
    assert books.amounts(MAY, "user") == {"(erased)": "3.00", "ada": "3.00"}


def test_erasing_a_user_moves_no_money(books):
    for user in ("ada", "bob", "cy"):
        books.spend("0.30", user=user, team=user)
    books.invoice(MAY, "1")
    books.manage("close_month", MAY)
    prune_all(books)
    for user in ("ada", "cy"):
        assert "closed statements (1)" in books.manage("erase_end_user", user, "--tag", "team", "--yes")
    assert books.amounts(MAY, "user") == books.amounts(MAY) == {"(erased)": "0.67", "bob": "0.33"}
    assert not PrunedUsage.objects.filter(value__in=["ada", "cy"]).exists()
    books.invoice(MAY, "4")
    assert books.amounts(JUNE, "user") == {"(erased)": "2.00", "bob": "1.00"}


def test_a_tag_that_was_not_kept_is_refused(books, api, monkeypatch):
    monkeypatch.setattr(closing, "MOST_TAGS", 1)
    books.spend("1", team="a")
    books.spend("1", team="a", tags={"rare": "x"})
    books.manage("close_month", MAY)
    assert books.amounts(MAY) == {"a": "2.00"}
    assert "commonest tags" in api(f"statements/{MAY}", status=400, group_by="tag:rare")["detail"]
