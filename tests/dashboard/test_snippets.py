import json
from urllib.parse import quote

import pytest
from django.core.management import call_command
from markdown_it import MarkdownIt

from dashboard.snippets import evidence
from dashboard.snippets.wording import words_in
from ingest.models import Bill, Request
from pricing import rules
from pricing.items import ITEMS
from pricing.models import PriceRule
from tests.events import MONTH, event

OVERCHARGED = event("req-1", 1000, 0, 100_000, provider="a-relay", billed_cost="0.203", upstream_request_id="up-9")


def test_a_snippet_states_the_question_and_shows_the_arithmetic(send, api):
    send(OVERCHARGED)
    assert api("requests/req-1/snippet", format="text").split("\n\n") == [
        "Billing question",
        "Why was this request billed 0.203 USD rather than 0.023 USD, as if its cached tokens were plain input?",
        "- Request ID: req-1\n- Upstream request ID: up-9\n- Time (UTC): 2026-08-15T12:00:00Z\n- Provider: a-relay\n"
        "- Model: test-model\n- Status: ok\n- Billed: 0.203 USD\n- Expected: 0.023 USD\n- Difference: 0.18 USD",
        "Usage, as the API returned it:",
        json.dumps(OVERCHARGED["usage"]),
        "At the prices that we have on file for 2026-08-15, standard tier:",
        "- Uncached input: 1,000 × 2.00 USD / 1M = 0.002 USD\n- Cache read: 100,000 × 0.20 USD / 1M = 0.02 USD\n"
        "- Output: 100 × 10.00 USD / 1M = 0.001 USD\n- Expected: 0.023 USD\n",
    ]


def test_a_snippet_can_be_in_chinese(send, api):
    send(OVERCHARGED)
    text = api("requests/req-1/snippet", lang="zh")
    assert "应收 0.023 USD，实收 0.203 USD" in text and "缓存读取：100,000 × 0.20 USD / 1M = 0.02 USD" in text
    assert all(words_in("zh")[f"item {name}"] != item.label for name, item in ITEMS.items())


@pytest.mark.parametrize("form", ["markdown", "text", "json"])
def test_a_snippet_holds_nothing_private(send, api, form):
    PriceRule.objects.update(author="secret-operator")
    private = {"user": "secret-user", "session_id": "secret-session", "thread": "secret", "tags": {"secret": "secret"}}
    usage = OVERCHARGED["usage"] | {"user_id": 987654, "sessionId": 987654, "metadata": {"secret": 1}, "spare": None}
    send(OVERCHARGED | private | {"usage": usage}, event("b", **private))
    for text in (api("requests/req-1/snippet", format=form), api("snippet", format=form, session_id="secret-session")):
        assert "up-9" in str(text)
        assert not any(word in str(text) for word in ("secret", "987654", "spare", "shop"))


def test_what_is_unknown_is_not_written_as_zero(send, api):
    send(event("a", model="no-such-model"), event("b", model="no-such-model"))
    assert "- Billed: unknown\n- Expected: unknown" in api("requests/a/snippet")
    totals = api("snippet", format="json")["totals"]
    assert (totals["unpriced_requests"], totals["cost"], totals["billed"]) == (2, None, None)


@pytest.mark.parametrize("name", ["[x](http://e.example) <b>*y*</b>", "`a`` | # b`", ' "../x"; é '])
def test_names_stay_text_in_markdown_and_in_the_file_name(send, admin_client, name):
    send(event(name, model=name))
    reply = admin_client.get("/billing/snippet", {"pick": Request.objects.get().pk, "download": 1})
    inline = [child for token in MarkdownIt().parse(reply.text) for child in token.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline"}
    assert [token.content for token in inline].count(name) == 2
    assert (
        reply["Content-Disposition"]
        .removeprefix('attachment; filename="')
        .removesuffix('.md"')
        .replace("-", "")
        .isalnum()
    )


def test_a_long_selection_lists_some_and_totals_all(send, api, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_LISTED", 2)
    send(*(OVERCHARGED | {"request_id": f"r{n}"} for n in range(5)), event("unbilled", at=-1, provider="a-relay"))
    text = api("snippet", provider="a-relay", month=MONTH)
    assert "Why was 1.015 USD billed for 5 of our requests, when their usage comes to 0.115 USD?" in text
    assert "The newest 2 of the 6 requests" in text and text.count("### Request") == 2


def agreed(provider, factor):
    rules.save_rules([PriceRule(kind=PriceRule.Kind.FACTOR, provider=provider, factor=factor)], "test")


@pytest.mark.parametrize(
    ("factor", "heading", "step"),
    [
        ("0.8", " less the agreed discount of 20%,", "2.00 USD / 1M = 0.002 USD (list price 2.50 USD / 1M)\n"),
        ("1.055", " plus the agreed markup of 5.5%,", "2.6375 USD / 1M = 0.0026375 USD (list price 2.50 USD / 1M)\n"),
        ("0", " less the agreed discount of 100%,", "0.00 USD / 1M = 0.00 USD\n"),
        ("1", ",", "2.50 USD / 1M = 0.0025 USD\n"),
    ],
)
def test_a_snippet_states_the_list_price_and_what_was_agreed(send, api, factor, heading, step):
    agreed("openai", factor)
    send(event("a", 1000, provider="openai", model="gpt-4o"))
    agreed("openai", "0.5")  # a later rule does not change what this request was priced at
    text = api("requests/a/snippet")
    assert f"At the list prices of 2026-08-15{heading} standard tier" in text and f"1,000 × {step}" in text


def test_the_discount_is_in_every_format_and_language(send, api):
    agreed("openai", "0.8")
    send(event("a", 1000, provider="openai", model="gpt-4o"))
    (request,) = api("requests/a/snippet", format="json")["requests"]
    assert (request["rates"]["discount_percent"], request["rates"]["markup_percent"]) == ("20", None)
    assert (request["arithmetic"][0]["rate"], request["arithmetic"][0]["list_rate"]) == ("2", "2.5")
    text = api("requests/a/snippet", lang="zh")
    assert "优惠 20%" in text and "（官方价格 2.50 USD / 1M）" in text


def test_each_biller_gets_a_message_of_its_own(send, api, admin_client):
    send(OVERCHARGED, *(event(f"direct-{n}", provider="openai") for n in range(3)))
    first, second = api("snippet"), api("snippet", biller="openai")
    assert "req-1" in first and "direct-" not in first and "openai" not in first
    assert "these 3 requests" in second and "req-1" not in second and "a-relay" not in second
    api("snippet", status=404, biller="nobody")
    assert "openai (3)" in admin_client.get("/billing/snippet").text
    assert "biller=openai>" in admin_client.get("/billing/snippet", {"download": 1})["Link"]


@pytest.mark.parametrize("stored_by_0_1_0", [False, True])
def test_a_bills_sender_is_the_biller_and_learns_of_no_other_discount(send, api, project, tmp_path, stored_by_0_1_0):
    agreed("openai", "0.8")
    send(*(event(name, 1000, provider=None, model="gpt-4o") for name in ("relayed", "direct")))
    (file := tmp_path / "bill.csv").write_text("request_id,cost_usd\nrelayed,0.5\n")
    call_command(
        "import_bill", file, "--project", project.name, "--provider", "openai" if stored_by_0_1_0 else "a-relay"
    )
    Bill.objects.update(provider="a-relay")  # 0.1.0 left such a request with its model's maker
    text = api("snippet")
    assert "Provider: `a-relay`" in text and ("on file" in text) == stored_by_0_1_0
    assert not any(word in text for word in ("direct", "discount", "(list price"))
    assert "relayed" not in api("snippet", biller="openai")


def test_wrong_choices_and_empty_selections_are_refused(send, api):
    send(event("a"))
    assert "markdown" in api("requests/a/snippet", status=400, format="pdf")["detail"]
    api("requests/b/snippet", status=404)
    api("snippet", status=404, model="none")


def test_ids_may_hold_a_slash_or_end_in_snippet(server):
    ingest, read = server.keys("snippet-paths")
    server.post(ingest, [event(name) for name in ("a", "a/b", "a/snippet")])
    for name in ("a", "a/b", "a/snippet"):
        path = f"requests/{quote(name, safe='')}"
        assert server.get(read, path)["request_id"] == name
        assert server.get(read, f"{path}/snippet", format="json")["requests"][0]["request_id"] == name


def test_a_page_s_snippet_starts_in_its_language_and_lang_overrides_that(send, admin_client, api):
    send(OVERCHARGED)
    chinese = {"Accept-Language": "zh-CN"}
    assert "账单咨询" in admin_client.get("/billing/snippet", headers=chinese).text
    in_english = admin_client.get("/billing/snippet?lang=en", headers=chinese).text
    assert "Billing question" in in_english and "- Cache read: " in in_english and "工单文本" in in_english
    assert "Billing question" in admin_client.get("/api/v1/snippet", headers=chinese).text
