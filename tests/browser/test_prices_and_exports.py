import csv

from playwright.sync_api import expect

from tests.events import event


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_an_unpriced_request_gets_a_price_and_reaches_the_exports(server, page):
    ingest_key, _ = server.keys("pricing")
    server.post(ingest_key, [event(f"r{n}", model="house-model", timestamp=f"2025-03-0{n}") for n in (1, 2)])
    page.goto("/logs?project=pricing")
    page.get_by_role("link", name="Add a price").first.click()
    page.get_by_label("Uncached input", exact=True).fill("2")
    page.get_by_label("Output", exact=True).fill("10")
    page.get_by_role("button", name="Save").click()

    page.get_by_role("link", name="Reprice").click()
    page.get_by_label("Month").select_option("2025-03")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("row", name="house-model")).to_contain_text("+$0.0024", timeout=30_000)
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("Repriced 2 of")).to_be_visible(timeout=30_000)

    page.goto("/logs?project=pricing")
    assert len(downloaded(page, "Export CSV")) == 2
    page.get_by_label("Pick r1").check()
    assert [(row["request_id"], row["spend_usd"]) for row in downloaded(page, "CSV for Excel")] == [("r1", "0.0012")]
    page.goto("/months?project=pricing&month=2025-03")
    assert [row["spend_usd"] for row in downloaded(page, "Export CSV")] == ["0.0024"]
    page.get_by_role("button", name="Printable statement").click()
    expect(page.get_by_role("row", name="Total", exact=False).last).to_contain_text("$0.0024")
