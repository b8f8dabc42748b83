"""What the pages of requests say when a figure is missing, a list is empty or an address is wrong."""

import re
from datetime import date
from html import unescape

import pytest
from django.utils import translation
from django.utils.html import strip_tags

from dashboard.periods import Period
from ingest.ledger.pruning import prune
from ingest.models import Project
from tests.events import MODEL, MONTH, START, event

DAY = 86_400
FILTERED_PAGES = ("/", "/logs", "/sessions", "/cache", "/explore", "/explain", "/what-if", "/months", "/compare")


@pytest.fixture
def read(admin_client):
    """The text of a page's main part."""

    def get(url):
        html = admin_client.get(url, follow=True).text.partition("<main")[2].partition("</main>")[0]
        return " ".join(unescape(strip_tags(html)).split())

    return get


def link_in(reply, text):
    return unescape(re.search(rf'href="([^"]*)">[^<]*{re.escape(text)}', reply.text)[1])


@pytest.mark.parametrize("lacking", [{"model": "unlisted"}, {"usage": {}}])
def test_a_charge_with_no_computed_cost_is_shown_as_the_spend(send, read, lacking):
    send(event("billed", billed_cost="0.50") | lacking)
    receipt = read("/logs?q=billed")
    assert "$0.50 billed, with no computed cost" in receipt and "Its charge is in spend" in receipt
    assert "unknown" not in receipt.partition("Support snippet")[0]
    logs = read("/logs")
    assert "spend $0.50" in logs and "$0.5000billed" in logs
    assert "$0.00." not in logs  # as if it were free at list prices


def test_a_call_that_was_cut_short_asks_for_the_bill_only_until_it_is_billed(send, read):
    send(event("open", status="incomplete"), event("billed", status="incomplete", billed_cost="0.50"))
    assert "Import the provider's bill" in read("/logs?q=open")
    assert "cut short" in (billed := read("/logs?q=billed")) and "Import the provider's bill" not in billed


def test_a_charge_below_cost_is_no_markup(send, read):
    send(event("cheap", billed_cost="0.0009"), event("dear", billed_cost="0.0015"))  # each costs $0.0012
    cheap = read("/logs?q=cheap")
    assert "below cost" in cheap and "markup" not in cheap.lower()
    assert "a markup" in read("/logs?q=dear")
    logs = read("/logs?markup=-25")
    assert "1 request" in logs and "Billed against cost: −25%" in logs and "markup" not in logs.lower()


def test_a_request_with_no_model_is_not_offered_a_price(send, read):
    send(event("nameless", model=None))
    assert "names no model" in read("/logs?q=nameless")
    assert "Add a price" not in read("/logs?q=nameless") + read("/logs")


@pytest.mark.parametrize("query", ["", "&flag=incomplete", "&flag=incomplete&flag=unpriced", "&user=ada"])
def test_a_count_of_flagged_requests_opens_just_those(send, admin_client, query):
    for n, model in enumerate((None, "unlisted", MODEL)):
        send(event(f"whole-{n}", model=model), event(f"cut-{n}", model=model, status="incomplete", user="ada"))
    overview = admin_client.get(f"/?month={MONTH}{query}")
    concerns = [(concern, url) for concern, url in overview.context["concerns"] if concern.kind == "unpriced"]
    assert {concern.title for concern, _ in concerns} == {"No price for this model", "Requests name no model"}
    for concern, url in concerns:
        assert len(admin_client.get(url).context["rows"]) == concern.requests
    for path in ("/", "/logs", "/explore"):
        url = link_in(admin_client.get(f"{path}?month={MONTH}{query}"), "could not be priced")
        assert len(admin_client.get(url).context["rows"]) == overview.context["totals"].unpriced_requests


@pytest.mark.parametrize("page", ["/logs?", "/sessions?", "/what-if?as_tier=batch&"])
def test_an_empty_page_names_its_reason(send, read, project, page):
    send(event("old", session_id="old"), event("new", at=3 * DAY, session_id="new"))
    send(event("theirs", session_id="their-chat"), to=Project.objects.create(name="other"))
    prune(project.pk, (START + DAY) * 10**6)
    reasons = {
        "since=2026-08-20&until=2026-08-10": "ends before it begins",
        "until=2026-08-15": "still kept",
        "q=their-chat": "Show it, in other",
        "session_id=their-chat": "Show it, in other",
        "q=theirs": "Receipt" if page == "/logs?" else "Show it, in other",
        "since=2026-08-17&min_spend=5": "Clear the filters",
    }
    for query, reason in reasons.items():
        text = read(f"{page}project=shop&{query}")
        assert reason in text and "must match exactly" not in text, query
    assert "must match exactly" in read(f"{page}project=shop&since=2026-08-17&user=Nobody")


def test_a_subscription_is_named_where_spend_is_zero(send, read):
    send(event("paid", session_id="paid"))
    send(event("flat", session_id="flat"), to=Project.objects.create(name="team", subscription=True))
    for page in ("/", "/sessions", "/cache", "/explore"):
        assert "A flat subscription covers team," in read(f"{page}?month={MONTH}")
        assert "subscription" not in read(f"{page}?month={MONTH}&project=shop")
    assert "$0.00list $0.0012" in read("/sessions")


def test_sessions_of_one_turn_have_no_lowest_hit_rate(send, read):
    send(event("only", session_id="chat"))
    text = read("/sessions?sort=hit_rate")
    assert "No session has a hit rate" in text and "session_id" not in text
    assert "past the end" in read("/sessions?after=0_0")


@pytest.mark.parametrize("page", FILTERED_PAGES)
def test_a_misspelt_parameter_is_named_and_mended(send, admin_client, page):
    send(event("one"))
    reply = admin_client.get(f"{page}?month={MONTH}&modle={MODEL}&<b>=1&empty=")
    assert reply.text.count("does not know") == 2 and "“&lt;b&gt;”" in reply.text
    mended = admin_client.get(link_in(reply, "Did you mean “model”?"))
    assert mended.context["filters"].query == {"month": [MONTH], "model": [MODEL]}
    assert "does not know" not in admin_client.get(link_in(mended, "Remove it")).text


def test_no_link_between_pages_has_a_parameter_that_is_not_read(send, admin_client):
    send(*(event(f"r{n}", 5000, at=n * 900, session_id="chat", tags={"env": str(n)}) for n in range(3)))
    starts = ("/?", "/cache?", "/explore?compare=true&", "/explain?", "/what-if?as_tier=batch&", "/logs?")
    kinds = {}
    for start in starts:
        for url in map(unescape, re.findall(r'href="(/[^"]*\?[^"]*)"', admin_client.get(f"{start}month={MONTH}").text)):
            kinds[url.partition("?")[0], *sorted(re.findall(r"[?&]([^=]+)=", url))] = url
    pages = [url for (path, *_), url in kinds.items() if path in FILTERED_PAGES]
    assert len(pages) > 15
    for url in pages:
        assert "does not know" not in admin_client.get(url).text, url


@pytest.mark.parametrize(
    "query",
    [
        "group_by=user&measure=latency_p50&status=ok&min_input=1",
        "group_by=user&group_by=model&measure=latency_p50",
        "group_by=user&group_by=model&measure=requests",
        "group_by=session_id&measure=requests&compare=true",
    ],
)
def test_explore_has_one_notice_of_pruning(send, admin_client, project, query):
    send(*(event(f"r{day}", at=day * DAY, user="ada", latency_ms=5) for day in (-31, 0, 2)))
    prune(project.pk, (START + DAY) * 10**6)
    page = admin_client.get(f"/explore?month={MONTH}&{query}").text
    assert page.count('class="notice warn"') == 1 and "were pruned" in page


@pytest.mark.parametrize("page", ["/", "/logs", "/sessions", "/explore"])
def test_a_failed_call_does_not_make_an_unpriced_model_look_free(send, read, page):
    unlisted = {"model": "unlisted", "session_id": "chat"}
    send(event("answered", **unlisted), event("failed", at=1, usage=None, status="error", **unlisted))
    assert re.search(r"([Ss]pend|1 unpriced) ?unpriced", read(f"{page}?month={MONTH}"))


def test_a_command_names_the_project_that_is_shown(project, read):
    Project.objects.create(name="help desk")
    assert "import_bill bill.csv --project 'help desk' --provider" in read("/billing?project=help+desk")
    assert "import_bill bill.csv --project default --provider" in read("/billing")


def test_a_period_names_its_year_once():
    days = Period(date(2026, 8, 3), date(2026, 9, 4))
    assert str(days) == "3 Aug – 4 Sep 2026"
    with translation.override("zh-hans"):
        assert str(days) == "2026年8月3日 – 9月4日"


def test_charts_write_dates_in_each_readers_language(send, admin_client):
    send(event("one"))
    for language, label, tick in (("en", "1 Aug", "%-d %b"), ("zh", "8月1日", "%-m月%-d日")):
        headers = {"Accept-Language": language}
        assert admin_client.get(f"/explore?month={MONTH}", headers=headers).context["chart"]["data"][0]["x"][0] == label
        overview = admin_client.get(f"/?month={MONTH}", headers=headers).context["spend_chart"]
        assert overview["layout"]["xaxis"]["tickformat"] == tick
