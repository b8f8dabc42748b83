import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.queries.daily_bills import _model_key
from ingest.models import Bill, BillLine, Project
from ingest.runtime import jobs
from tests.events import MODEL, MONTH, RATES, START, event


@pytest.fixture
def upload(admin_client, project):
    def post(text, client=admin_client, agree=True, **fields):
        def send(**more):
            data = {"file": SimpleUploadedFile("bill.csv", text.encode()), "project": "shop", "provider": "anthropic"}
            return client.post("/billing/import", data | fields | more)

        reply = send()
        if agree and reply.context and reply.context.get("preview"):
            reply = send(agreed=reply.context["preview"]["agreement"])
        jobs.run_waiting()
        return reply

    return post


def days(api):
    rows = api(f"billing/{MONTH}")["days"]
    return [(row["day"][-2:], row["model"], row["billed"], row["cost"], row["cause"]) for row in rows]


def test_differences_are_grouped_by_cause_and_ranked_by_money(send, api, admin_client):
    send(
        event("uncached", 0, 0, 100_000, 0, billed_cost="0.2"),
        event("lifetime", 0, 200_000, 0, 0, billed_cost="0.8"),
        *(event(f"markup-{n}", n * 10_000, output=0, billed_cost=f"{n * 0.023:.3f}") for n in (1, 2, 3)),
        event("odd", 10_000, output=0, billed_cost="0.061"),
        event("fair", billed_cost="0.0012"),
        event("unpriced", model="no-such-model", billed_cost=1),
        event("unbilled"),
        event("failed", status="error", usage=None),
    )
    (account,) = api(f"billing/{MONTH}")["providers"]
    assert [(c["cause"], c["percent"], c["requests"], c["difference"]) for c in account["causes"]] == [
        ("other_lifetime", None, 1, "0.3"),
        ("as_uncached", None, 1, "0.18"),
        ("unexplained", None, 1, "0.041"),
        ("markup", 15, 3, "0.018"),
        ("agrees", None, 1, "0"),
    ]
    assert (account["billed"], account["cost"], account["difference"]) == ("1.2002", "0.6612", "0.539")
    assert (account["unpriced_billed"], account["unbilled_requests"]) == ("1", 1)
    assert "A steady markup of 15%" in admin_client.get("/billing").text
    listed = admin_client.get("/billing/unbilled", {"provider": "anthropic"}).context["page"].entries
    assert [entry.request_id for entry in listed] == ["unbilled"]


def test_an_upload_keeps_no_other_column_and_lists_its_unmatched_rows(send, upload, api, admin_client, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    send(event("a"))
    reply = upload("id,user,cost\na,Pat,1\nx,Pat,2\ny,Pat,3\nz,Pat,oops\n")
    assert "Pat" not in str([*Bill.objects.values(), *BillLine.objects.values()])
    page = admin_client.get(reply.url).text
    assert "Line 5: the cost is not a number." in page and "<code>y</code>" in page and f"month={MONTH}" in page
    (bill,) = api("bills")["results"]
    assert (bill["matched"], bill["unmatched"], bill["unmatched_amount"]) == (1, 2, "5")
    first = api(f"bills/{bill['id']}/unmatched", limit=1)
    assert first["results"][0]["request_id"] == "x" and "after=3" in first["next"]


def test_the_form_asks_for_what_the_file_leaves_in_doubt(send, upload, api):
    send(event("a"))
    assert "in EUR" in upload("id;cost_eur\na;1,5").context["form"].errors["rate"][0]
    assert '<select name="decimal"' in upload("id;cost\na;1,500").text
    upload("id;cost_eur\na;1,500", decimal="comma", rate="2")
    assert api("requests/a")["billed_cost"] == "3"


def test_a_wrong_import_can_be_removed(send, upload, api, admin_client):
    send(event("a", billed_cost=1))
    admin_client.post(upload("id,cost\na,9").url + "/remove")
    jobs.run_waiting()
    assert api("requests/a")["billed_cost"] == "1" and not Bill.objects.exists()


def test_only_editors_import_into_a_project(upload, client, project):
    client.force_login(user := User.objects.create(username="member"))
    Project.objects.create(name="theirs").members.add(user, through_defaults={"role": "editor"})
    assert "project" in upload("id,cost\na,1", client).context["form"].errors
    project.members.add(user, through_defaults={"role": "editor"})
    assert upload("id,cost\na,1", client).status_code == 302


def test_anthropics_export_is_compared_in_utc_days_under_display_names(
    send, upload, api, project, set_prices, admin_client
):
    Project.objects.update(time_zone="Asia/Tokyo")
    set_prices({(haiku := "claude-haiku-4-5-20251001"): RATES})
    calls = [(0, haiku), (11 * 3600, haiku), (13 * 3600, haiku), (0, MODEL), (86_400 * 5, haiku)]
    send(*(event(f"r{n}", 10**6, output=0, at=at, model=model) for n, (at, model) in enumerate(calls)))
    header = "usage_date_utc,model,token_type,cost_usd,list_price_usd\n"
    upload(
        header + "2026-08-15,Claude Haiku 4.5,a,3,9\n2026-08-15,Claude Haiku 4.5,b,1,9\n2026-08-17,Claude Opus 4,a,7,9"
    )
    assert days(api) == [
        ("15", haiku, "4", "4", "agrees"),
        ("15", MODEL, "0", "2", "not_billed"),
        ("16", haiku, "0", "2", "not_billed"),
        ("17", "Claude Opus 4", "7", "0", "not_recorded"),
    ]
    upload(header + "2026-08-16,Claude Haiku 4.5,a,2.50,9")
    assert days(api)[2] == ("16", haiku, "2.5", "2", "other")
    assert api(f"months/{MONTH}")["totals"]["spend"] == "10"
    assert "Claude Opus 4" in admin_client.get("/billing/days", {"month": MONTH}).text


def test_openais_export_names_models_in_its_line_items_or_not_at_all(send, upload, api, set_prices):
    set_prices({"gpt-4o": RATES})
    send(*(event(f"r{n}", 0, 0, 10**6, 0, at=n * 86_400, provider="openai", model="gpt-4o") for n in range(2)))
    day = START - 12 * 3600
    rows = [
        "start_time,amount_value,amount_currency,line_item",
        f'{day},1.5,usd,"gpt-4o-2024-08-06, input"',
        f'{day},0.5,usd,"batch api | gpt-4o-2024-08-06, cached input"',
        f"{day + 86_400},0.2,usd,",
        f"{day + 2 * 86_400},,,",
    ]
    upload("\n".join(rows), provider="OpenAI")
    assert days(api) == [("15", "gpt-4o", "2", "0.2", "as_uncached"), ("16", None, "0.2", "0.2", "agrees")]


def test_display_names_match_their_own_model_only():
    assert _model_key("Claude Haiku 3.5") == _model_key("claude-3-5-haiku-20241022")
    assert _model_key("Claude Sonnet 3.5 2024-10-22") == _model_key("claude-3-5-sonnet-latest")
    assert _model_key("Claude Opus 4") == _model_key("claude-opus-4-0") == _model_key("claude-opus-4-20250514[1m]")
    names = ("Claude Opus 4", "Claude Opus 4.1", "gpt-4.5", "gpt-5.4", "gpt-4o", "gpt-4o-mini", "gpt-4o-audio")
    assert len(set(map(_model_key, names))) == len(names)


def test_a_day_with_an_unpriced_request_is_left_out_of_the_difference(send, upload, api, admin_client):
    send(event("a", model="no-such-model"))
    upload("date,model,cost\n2026-08-15,no-such-model,5")
    assert days(api) == [("15", "no-such-model", "5", None, "unpriced")]
    page = admin_client.get("/billing").text
    assert "Not compared: $5.00 billed" in page and "+$5.00" not in page


def test_each_findings_link_lists_and_adds_up_only_its_own_requests(send, admin_client):
    charges = ["0.023"] * 3 + ["0.016"] * 4 + ["0.061"]
    send(*(event(f"r{n}", 10_000, output=0, billed_cost=usd) for n, usd in enumerate(charges)))
    (account,) = admin_client.get("/billing").context["accounts"]
    assert [finding.totals.requests for finding in account.findings] == [1, 4, 3]
    for finding in account.findings:
        logs = admin_client.get("/logs", {"provider": "anthropic", "month": MONTH} | finding.query).context
        assert len(logs["page"].entries) == logs["totals"].requests == finding.totals.requests
        assert logs["totals"].billed == finding.totals.billed


def test_an_upload_shows_what_it_understood_and_changes_nothing_until_the_user_agrees(send, upload, api):
    send(event("a"))
    text = "id,cost\na,1.5\n<b>,2\n<b>,2\nz,oops\n"
    reply = upload(text, agree=False)
    for shown in ("$5.50", "1 of the first 2", "&lt;b&gt;", "charged twice", "Line 5: the cost is not a number."):
        assert shown in reply.text
    assert not Bill.objects.exists() and api("requests/a")["billed_cost"] is None

    agreed = reply.context["preview"]["agreement"]
    assert "$11.00" in upload(text, agree=False, agreed=agreed, rate="2").text and not Bill.objects.exists()
    upload(text, agree=False, agreed=agreed)
    assert api("requests/a")["billed_cost"] == "1.5" and "nothing to add" in upload(text, agree=False).text


def test_a_reader_can_neither_import_nor_remove(upload, client, project):
    url = upload("id,cost\na,1").url
    client.force_login(user := User.objects.create(username="reader"))
    project.members.add(user)
    assert upload("id,cost\na,2", client).status_code == client.post(f"{url}/remove").status_code == 403
    assert "Import a bill" not in client.get("/billing").text and "Remove" not in client.get(url).text
    assert Bill.objects.get().state == Bill.State.READY
