import pytest
from playwright.sync_api import expect

from tests.events import MONTH, event


@pytest.fixture(scope="module", autouse=True)
def traffic(server):
    turns = [(0, 9000, 0), (30, 500, 9000), (900, 9600, 0)]
    events = [
        event(f"turn-{n}", write=write, read=read, at=at, session_id="chat-7")
        for n, (at, write, read) in enumerate(turns)
    ]
    server.post(server.manage("create_key", "pages"), events).raise_for_status()
    server.settle()


def test_a_posted_request_is_found_and_its_receipt_read(page):
    page.get_by_label("Main").get_by_role("link", name="Requests").click()
    page.get_by_label("Search").fill("turn-1")
    page.keyboard.press("Enter")
    receipt = page.get_by_role("region", name="Cost lines")
    expect(receipt.get_by_role("row", name="Cache read")).to_have_text(
        "Cache read 9,000 $0.20 / M $0.00180", use_inner_text=True
    )
    expect(receipt.get_by_role("row", name="Computed cost")).to_contain_text("$0.00425")
    expect(page.get_by_role("region", name="Where the counts came from")).to_contain_text("cache_read_input_tokens")


def test_a_session_names_the_turn_that_broke_its_cache(page):
    page.goto("/sessions?project=pages")
    page.get_by_role("link", name="chat-7").click()
    expect(page.get_by_text("9,000 read ÷ (28,400 input − 9,100 exempt) = 46.6%")).to_be_visible()
    expect(page.locator(".chart .barlayer .point")).to_have_count(9)
    page.locator("#breaks").get_by_role("link", name="Call 3").click()
    expect(page.get_by_text("idle for longer than")).to_be_visible()


def test_the_overview_draws_its_charts_and_links_to_evidence(page):
    page.goto(f"/?project=pages&month={MONTH}")
    expect(page.locator(".chart.js-plotly-plot")).to_have_count(2)
    page.get_by_role("link", name="Idle gaps outlast").click()
    page.get_by_role("link", name="1 request", exact=True).click()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_the_cache_page_diagnoses_without_loading_plotly(page):
    page.goto(f"/cache?project=pages&month={MONTH}")
    expect(page.get_by_text("Idle gaps outlast the prompt cache")).to_be_visible()
    assert page.evaluate("typeof Plotly") == "undefined"


def test_a_month_drills_down_to_logs(page):
    page.goto("/months?project=pages")
    page.get_by_role("link", name="Provider").click()
    page.get_by_role("row", name="anthropic").get_by_role("link").first.click()
    expect(page.get_by_text("3 requests", exact=True)).to_be_visible()


def test_the_api_reference_lists_the_routes(page):
    page.goto("/api/docs")
    expect(page.locator('[data-path="/api/v1/events"]')).to_be_visible(timeout=30_000)
