from dataclasses import replace
from datetime import date

import pytest
from django.core.management import CommandError, call_command

from ingest.ledger import reprice as repricing
from ingest.ledger import verify
from ingest.ledger.reprice import reprice
from ingest.models import Project, Request
from pricing import book, catalog, changes
from pricing.models import PriceChange
from pricing.notes import Origin
from tests.events import MODEL, MONTH, RATES, event

DOUBLED = {key: str(float(rate) * 2) for key, rate in RATES.items()}


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(repricing, "PAGE", 3)


def conversation():
    """Two of its turns miss the prompt cache, so `lost` depends on the rates."""
    reads = (0, 5000, 0, 5000, 5000, 0, 5000, 5000)
    return [
        event(f"r{n}", write=5000 - read, read=read, at=n * 9, session_id="s", user="ada")
        for n, read in enumerate(reads)
    ]


def figures(project):
    columns = ("request_id", "cost", "spend", "saved", "lost", "verdict", "flags", "card", "lines")
    return list(Request.objects.filter(project=project).order_by("request_id").values_list(*columns))


def test_repriced_requests_equal_those_sent_under_the_new_prices(project, send, set_prices, api):
    send(*conversation())
    set_prices({MODEL: DOUBLED})
    send(*conversation(), to=(fresh := Project.objects.create(name="fresh")))
    outcome = reprice("", "ada")
    assert figures(project) == figures(fresh)
    assert (outcome.checked, outcome.total.requests, outcome.total.cost_after) == (16, 8, outcome.total.cost_before * 2)
    assert api("sessions/s")["cost"] == api(f"months/{MONTH}")["totals"]["cost"] == "0.1042"
    assert not verify.verify(project.pk).differences
    assert reprice("", "ada").models == []


def test_a_dry_run_foretells_the_change_and_makes_none(project, send, capsys, set_prices):
    send(event("r", model="new"))
    set_prices({"new": RATES})
    before = figures(project), PriceChange.objects.count()
    call_command("reprice", "--dry-run")
    assert "anthropic new: 1 request, unpriced -> $0.0012" in capsys.readouterr().out
    assert (figures(project), PriceChange.objects.count()) == before
    assert reprice("", "ada", dry_run=True) == reprice("", "ada")


def test_who_repriced_what_is_recorded(send, set_prices):
    send(event("r"))
    set_prices({MODEL: DOUBLED})
    reprice(MONTH, "ada")
    change = PriceChange.objects.latest("pk")
    assert (change.author, changes.summary(change)) == ("ada", f"Repriced {MONTH}")
    assert changes.outcome(change).startswith("Changed 1 of 1 requests: cost from $0.0012 to $0.0024")


def test_a_month_ends_at_local_midnight(project, send, set_prices, api):
    Project.objects.update(time_zone="Asia/Tokyo")
    times = {"july": "07-31T14:59:59", "first": "07-31T15:00:00", "last": "08-31T14:59:59", "next": "08-31T15:00:00"}
    send(*(event(name, timestamp=f"2026-{time}Z") for name, time in times.items()))
    set_prices({MODEL: DOUBLED})
    reprice(MONTH, "ada")
    assert [api(f"requests/{name}")["cost"] for name in times] == ["0.0012", "0.0024", "0.0024", "0.0012"]


def test_a_dated_price_leaves_earlier_requests_alone(send, set_prices):
    send(event("early"), event("late", at=86_400))
    set_prices({MODEL: DOUBLED}, since=date(2026, 8, 16))
    assert reprice("", "ada").total.requests == 1


def test_a_new_edition_of_the_same_prices_rewrites_nothing(send, monkeypatch):
    send(event("r", model="claude-sonnet-4-6"))
    later = replace(catalog.bundled(), origin=Origin.of("bundled_catalog", version="99"))
    monkeypatch.setattr(book, "current", lambda: book.PriceBook(later))
    assert reprice("", "ada").models == []


def test_the_kept_usage_is_read_again(project, send, api):
    send(event("r", read=700))
    Request.objects.update(cache_read=0, uncached_input=800)
    verify.repair(project.pk, verify.verify(project.pk))
    reprice("", "ada")
    assert api(f"months/{MONTH}")["totals"]["tokens"]["cache_read"] == 700
    assert not verify.verify(project.pk).differences


def test_an_imported_bill_stays_and_is_judged_again(project, send, set_prices, api, tmp_path):
    send(event("r"))
    (bill := tmp_path / "bill.csv").write_text("request_id,cost\nr,0.0024\n")
    call_command("import_bill", bill, "--project", project.name, "--provider", "anthropic")
    assert api("requests/r")["flags"] == ["billed_differs"]
    set_prices({MODEL: DOUBLED})
    reprice("", "ada")
    request = api("requests/r")
    assert (request["cost"], request["billed_cost"], request["flags"]) == ("0.0024", "0.0024", [])


def test_a_report_that_arrives_meanwhile_is_not_lost(project, send, set_prices, api, monkeypatch):
    send(event("grows", session_id="s"), event("gains-a-user", at=5, session_id="s"))
    set_prices({MODEL: DOUBLED})
    writing = repricing.writing

    def after_more_reports(project_id):
        send(event("grows", output=900, session_id="s"), event("gains-a-user", at=5, session_id="s", user="ada"))
        return writing(project_id)

    monkeypatch.setattr(repricing, "writing", after_more_reports)
    reprice("", "ada")
    assert api("requests/grows")["cost"] == "0.0184"
    assert (api("requests/gains-a-user")["user"], api("requests/gains-a-user")["cost"]) == ("ada", "0.0024")
    assert not verify.verify(project.pk).differences


@pytest.mark.parametrize("month", ["", "2026-13", "August"])
def test_a_wrong_month_is_refused(month):
    with pytest.raises(CommandError, match="YYYY-MM"):
        call_command("reprice", "--month", month)
