"""An organization's daily bills count once, however many projects share it."""

from ingest.ledger.pruning import prune
from ingest.models import Project
from ingest.times import now
from tests.events import MODEL

MAY, JUNE = "2026-05", "2026-06"


def by_project(books, month=MAY):
    assert books.focus_total(month) == books.total(month)
    return books.amounts(month, "project")


def doubts(books):
    return books.manage("close_month", MAY, "--dry-run")


def closing_page(books):
    return books.client.get(f"/statements/{MAY}/close").text


def test_the_same_bills_in_two_projects_count_once(books):
    books.spend("20")
    books.spend("5", project="lab")
    for project in ("shop", "lab"):
        books.daily_bill(MAY, "1", project=project)
    assert by_project(books) == {"shop": "24.80", "lab": "6.20"}
    assert "count once, for lab, shop" in doubts(books)
    assert closing_page(books).count("They count once, for both.") == 1

    revised = "".join(f"{MAY}-{day:02},{MODEL},{5 if day == 31 else 1}\n" for day in range(1, 32))
    books.bill(f"date,model,cost_usd\n{revised}", project="lab")
    assert by_project(books) == {"shop": "28.00", "lab": "7.00"}
    books.manage("close_month", MAY)
    books.spend("90", project="lab")
    assert by_project(books, JUNE) == {}


def test_equal_bills_stay_apart_if_each_project_spent_as_much(books):
    for project in ("shop", "lab"):
        books.spend("30", project=project)
        books.daily_bill(MAY, "1", project=project)
    assert by_project(books) == {"shop": "31.00", "lab": "31.00"}
    assert "Daily bills" not in doubts(books)


def test_bills_that_hold_other_projects_usage_settle_it_too(books):
    books.spend("20")
    books.spend("10", project="lab")
    books.daily_bill(MAY, "1")
    shared = {"shop": "20.67", "lab": "10.33"}
    assert by_project(books) == shared
    assert "count once, for lab, shop" in doubts(books)
    assert "They also count for every project" in closing_page(books)

    books.manage("close_month", MAY)
    books.spend("50", project="lab")
    books.spend("1", project="new")
    for project in Project.objects.all():
        prune(project.pk, now())
    books.move_to("Asia/Kolkata")
    assert (by_project(books), by_project(books, JUNE)) == (shared, {})
    assert books.focus_total(MAY, project="lab") == books.total(MAY, project="lab") == "10.33"

    books.invoice(MAY, "31", "shop")  # so they were not shared after all
    assert by_project(books, JUNE) == {"shop": "10.33", "lab": "49.67", "new": "1.00"}


def test_a_project_s_own_bills_leave_the_others_alone(books):
    books.spend("30")
    books.spend("10", project="lab")
    books.daily_bill(MAY, "1")
    assert by_project(books) == {"shop": "31.00", "lab": "10.00"}
    assert "Daily bills" not in doubts(books)


def test_bills_that_may_be_shared_are_a_doubt_and_closing_fixes_the_choice(books):
    books.spend("10")
    books.spend("2", project="lab")
    books.daily_bill(MAY, "1")
    assert by_project(books) == {"shop": "31.00", "lab": "2.00"}
    assert "may also hold the usage of lab" in doubts(books)
    books.manage("close_month", MAY)
    books.spend("19")
    assert by_project(books, JUNE) == {}


def test_shared_bills_that_come_after_closing_adjust_by_their_difference(books):
    books.spend("20")
    books.spend("10", project="lab")
    books.manage("close_month", MAY)
    books.daily_bill(MAY, "1")
    assert by_project(books, JUNE) == {"shop": "0.67", "lab": "0.33"}
    books.manage("close_month", JUNE)
    books.spend("40", project="lab")
    assert by_project(books, "2026-07") == {}
