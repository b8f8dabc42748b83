import json
import logging
import socket

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from standardwebhooks import Webhook

from dashboard.alerts import channels, delivery
from dashboard.alerts.episodes import evaluate, resolve
from dashboard.models import Alert, Delivery, Destination
from ingest.models import Project
from pricing import rules
from pricing.models import PriceRule
from tests import receivers
from tests.faults import hour_of
from tokenbook.mail import email_settings

ODD_NAME = "<!channel> <b>é</b> & =?utf-8?q?x?="


@pytest.fixture
def hook(settings):
    settings.ALLOW_PRIVATE_HOSTS = ["127.0.0.1"]
    with receivers.webhook() as running:
        yield running


@pytest.fixture
def smtp(settings, monkeypatch):
    with receivers.mail_server() as running:
        monkeypatch.setenv("TOKENBOOK_EMAIL_URL", f"smtp://127.0.0.1:{running.port}?from=bills@example.com")
        for name, value in email_settings().items():
            setattr(settings, name, value)
        yield running


@pytest.fixture
def add(clock, admin_client):
    def post(kind, address, **fields):
        return admin_client.post("/alerts/destinations", {"kind": kind, "address": address} | fields, follow=True).text

    return post


@pytest.fixture
def fire(clock):
    def run(model="brand-new"):
        clock.run(1, model=model)
        delivery.send_due()

    return run


def test_a_webhook_is_signed_and_carries_what_the_api_shows(add, hook, fire, api):
    page = add("webhook", hook.url)
    fire()
    delivery.send_due()
    ((headers, body),), secret = hook.posts, Destination.objects.get().secret
    message = Webhook(secret).verify(body, headers)
    assert secret in page and (message["type"], [message["data"]]) == ("alert.fired", api("alerts")["results"])


def test_links_use_the_base_url(add, hook, fire, settings):
    add("webhook", hook.url)
    settings.BASE_URL = "https://tokens.example.com"
    fire()
    assert json.loads(hook.posts[0][1])["data"]["evidence_url"].startswith("https://tokens.example.com/logs?project=")


def test_names_stay_text_in_slack_email_and_pages(add, hook, smtp, fire, admin_client):
    add("slack", hook.url)
    add("email", "ada@example.com")
    fire(ODD_NAME)
    slack, ((recipients, mail),) = hook.posts[0][1].decode(), smtp.mails
    assert "&lt;!channel&gt;" in slack and slack.count("<") == 1 and "|See the requests>" in slack
    assert (recipients, mail["From"]) == (["ada@example.com"], "bills@example.com")
    assert "No price for <!channel> <b>é</b> & = ?utf-8?q?x?= at anthropic (shop)" in mail["Subject"]
    assert ODD_NAME in mail.get_content() and "http://testserver/logs?" in mail.get_content()
    for path in ("/", "/alerts"):
        assert "&lt;b&gt;é" in (page := admin_client.get(path).text) and "<b>é" not in page


def test_a_line_break_in_a_name_adds_no_header(add, smtp, fire):
    add("email", "ada@example.com")
    Project.objects.update(name="x\r\nBcc: eve@example.com")
    fire("y\u2028z")
    ((recipients, mail),) = smtp.mails
    assert (recipients, mail["Bcc"]) == (["ada@example.com"], None)


def test_a_failure_is_shown_and_retried_with_backoff_under_one_id(clock, add, hook, fire, admin_client, caplog):
    caplog.set_level(logging.INFO)
    add("webhook", hook.url)
    hook.status = 500
    fire()
    page = admin_client.get("/alerts/destinations").text
    assert "127.0.0.1 answered 500." in page and "1 waiting" in page
    assert "not reaching" in admin_client.get("/alerts").text
    assert "hush-hush" not in page + caplog.text and Destination.objects.get().secret not in page + caplog.text
    for seconds, posts, status in [(29, 1, 500), (30, 2, 500), (89, 2, 204), (90, 3, 204), (1000, 3, 204)]:
        hook.status = status
        clock.skip(seconds=seconds)
        delivery.send_due()
        assert len(hook.posts) == posts
    assert len({(headers["webhook-id"], body) for headers, body in hook.posts}) == 1
    assert "not reaching" not in admin_client.get("/alerts").text


def test_a_dead_destination_is_given_up_after_a_day_and_holds_up_no_other(clock, add, hook, smtp, fire, admin_client):
    add("webhook", hook.url)
    add("email", "ada@example.com")
    hook.status = 307
    fire()
    assert len(smtp.mails) == 1
    for _ in range(40):
        clock.skip(1)
        delivery.send_due()
    page = admin_client.get("/alerts/destinations").text
    assert len(hook.posts) == delivery.MAX_ATTEMPTS and "1 given up" in page and "Redirects are not followed" in page


def test_a_refused_email_is_retried_under_one_id(clock, add, smtp, fire):
    add("email", "ada@example.com")
    smtp.status = "451 Try later"
    fire()
    assert Destination.objects.get().failure == "The mail server refused the message: 451 Try later"
    smtp.status = "250 OK"
    clock.skip(1)
    delivery.send_due()
    first, second = (mail["Message-ID"] for _, mail in smtp.mails)
    assert first == second and Delivery.objects.get().sent_at


def test_a_crash_while_sending_loses_nothing(clock, add, hook, fire, monkeypatch):
    def crash(*_):
        raise SystemExit

    add("webhook", hook.url)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(channels, "send", crash)
        fire()
    clock.skip(1)
    delivery.send_due()
    assert len(hook.posts) == 1


def test_an_ending_never_overtakes_its_alert(clock, add, hook, fire):
    add("webhook", hook.url)
    hook.status = 503
    fire()
    resolve(Alert.objects.get(), Alert.Resolution.RECOVERED)
    hook.status = 200
    delivery.send_due()
    clock.skip(1)
    delivery.send_due()
    assert [json.loads(body)["type"] for _, body in hook.posts] == ["alert.fired", "alert.fired", "alert.resolved"]


@pytest.mark.parametrize(("resolution", "subjects"), [("recovered", 2), ("accepted", 1)])
def test_people_hear_of_a_recovery_and_of_no_other_ending(add, smtp, fire, resolution, subjects):
    add("email", "ada@example.com")
    fire()
    resolve(Alert.objects.get(), resolution)
    delivery.send_due()
    assert ["Resolved: " in mail["Subject"] for _, mail in smtp.mails] == [False, True][:subjects]


def test_the_demo_and_other_projects_reach_only_the_destinations_that_asked(clock, add, send, project):
    demo = Project.objects.create(name="demo", generated=True)
    add("email", "all@example.com")
    add("email", "shop@example.com", project=project.pk)
    add("email", "demo@example.com", project=demo.pk)
    send(*hour_of(clock.hour, model="brand-new"), to=demo)
    clock.skip()
    evaluate()
    assert [str(sent.destination) for sent in Delivery.objects.all()] == ["demo@example.com"]


def test_the_test_button_says_how_it_went(add, hook, admin_client):
    add("webhook", hook.url)
    add("email", "ada@example.com")
    sent, failed = (
        admin_client.post(f"/alerts/destinations/{d.pk}/test", follow=True) for d in Destination.objects.order_by("pk")
    )
    assert "A test was sent" in sent.text and json.loads(hook.posts[0][1])["type"] == "alert.test"
    assert "The test failed: No mail server is set" in failed.text


def test_a_private_address_is_refused_when_added_and_when_sent_to(add, hook, fire, settings):
    add("webhook", hook.url)
    settings.ALLOW_PRIVATE_HOSTS = []
    assert "not a public address" in add("slack", hook.url)
    fire()
    assert not hook.posts and "not a public address" in Destination.objects.get().failure


@pytest.mark.parametrize(("kind", "address"), [("email", "ada"), ("slack", "ada@example.com"), ("fax", "1")])
def test_a_wrong_address_is_refused(add, kind, address):
    assert 'class="error"' in add(kind, address) and not Destination.objects.exists()


def test_a_member_reads_alerts_but_no_destination(add, hook, fire, client, project):
    add("slack", hook.url)
    hook.status = 500
    fire()
    project.members.add(member := User.objects.create(username="member"))
    client.force_login(member)
    page = client.get("/alerts").text
    assert "No price for brand-new" in page and "127.0.0.1" not in page and "Accept" not in page
    paths = ["destinations", "budgets/new", f"{Alert.objects.get().pk}/accept"]
    paths += [f"destinations/{Destination.objects.get().pk}/{action}" for action in ("test", "remove")]
    assert {ask(f"/alerts/{path}").status_code for path in paths for ask in (client.get, client.post)} == {403}


def test_the_api_pages_through_alerts(fire, api):
    for model in "abc":
        fire(model)
    first = api("alerts", limit=2)
    second = api(f"alerts?{first['next'].partition('?')[2]}")
    assert [alert["title"][13] for alert in first["results"] + second["results"]] == list("cba")
    assert second["next"] is None and "state" in api("alerts", 400, state="closed")["detail"]


def test_the_email_url_gives_the_port_and_the_sender(monkeypatch):
    monkeypatch.setenv("TOKENBOOK_EMAIL_URL", "smtp+tls://ada%40example.com:p%2Fw@mail.example.com")
    found = email_settings()
    names = ("EMAIL_PORT", "EMAIL_USE_TLS", "EMAIL_HOST_PASSWORD", "DEFAULT_FROM_EMAIL")
    assert [found[name] for name in names] == [587, True, "p/w", "ada@example.com"]


@pytest.mark.parametrize("url", ["mail.example.com", "smtp://", "smtp://ada:hush/hush@host", "https://host"])
def test_a_wrong_email_url_is_named_and_not_repeated(monkeypatch, url):
    monkeypatch.setenv("TOKENBOOK_EMAIL_URL", url)
    with pytest.raises(ImproperlyConfigured, match="TOKENBOOK_EMAIL_URL") as error:
        email_settings()
    assert "hush" not in str(error.value)


def test_a_refused_address_is_explained_in_words(add, smtp, fire):
    add("email", "nobody@example.com")
    smtp.unknown = {"nobody@example.com"}
    fire()
    assert Destination.objects.get().failure == "The mail server refused this address: 550 No such user"


def test_a_mail_server_that_is_down_is_named(add, settings, fire):
    add("email", "ada@example.com")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = closed.getsockname()
        fire()
    assert Destination.objects.get().failure == "The mail server 127.0.0.1 could not be used: Connection refused."


def test_a_spike_leads_to_its_explanation_and_people_read_their_own_currency(clock, add, hook, smtp, admin_client):
    add("webhook", hook.url)
    add("email", "ada@example.com")
    rules.save_rules([PriceRule(kind=PriceRule.Kind.EXCHANGE_RATE, currency="EUR", factor="0.5")], "test")
    rules.choose_currency("EUR", "test")
    clock.history(40, sessions=1)
    clock.run(1, sessions=1, turns=400, prompt=900_000)
    delivery.send_due()
    alert, text = json.loads(hook.posts[0][1])["data"], smtp.mails[0][1].get_content()
    assert alert["kind"] == "spend_spike" and "$" in alert["costing"]
    assert "€" in text and "$" not in text and "1 USD = 0.5 EUR" in text and alert["explain_url"] in text
    assert "more than" in admin_client.get(alert["explain_url"]).context["sentence"]
    assert "Explain it" in admin_client.get("/alerts").text


def test_each_destination_hears_in_its_own_language(add, hook, smtp, fire):
    add("email", "ada@example.com")
    add("email", "li@example.com", language="zh-hans")
    add("slack", hook.url, language="zh-hans")
    fire()
    mails = {recipients[0]: mail for recipients, mail in smtp.mails}
    assert mails["ada@example.com"]["Subject"] == "[Tokenbook] No price for brand-new at anthropic (shop)"
    assert mails["li@example.com"]["Subject"].strip() == "[Tokenbook] anthropic 的 brand-new 没有价格（shop）"
    assert "自 8月3日起" in mails["li@example.com"].get_content()
    assert "|查看请求>" in hook.posts[0][1].decode()


def test_a_webhook_in_chinese_differs_only_in_its_sentences(add, hook, fire):
    add("webhook", hook.url)
    add("webhook", f"{hook.url}/zh", language="zh-hans")
    fire()
    for destination in Destination.objects.order_by("id"):
        delivery.send_test(destination)
    alerts = [json.loads(body)["data"] for _, body in hook.posts]
    for english, chinese in (alerts[:2], alerts[2:]):
        assert {field for field in english if english[field] != chinese[field]} == {"title", "change", "costing"}


def test_a_test_is_in_the_destinations_language_and_not_the_pages(add, smtp, admin_client):
    add("email", "ada@example.com")
    url = f"/alerts/destinations/{Destination.objects.get().pk}/test"
    page = admin_client.post(url, headers={"Accept-Language": "zh"}, follow=True).text
    assert "已向 ada@example.com 发送测试消息" in page and "This is a test" in smtp.mails[0][1]["Subject"]


def test_two_webhooks_on_one_host_can_be_told_apart(add, hook, admin_client):
    add("webhook", f"{hook.url}/one")
    add("webhook", f"{hook.url}/two")
    first, second = Destination.objects.order_by("id")
    admin_client.post(f"/alerts/destinations/{second.pk}", {"name": "Finance", "language": "zh-hans"})
    page = admin_client.get("/alerts/destinations").text
    assert f"<strong>127.0.0.1 #{first.pk}<" in page and f"<strong>Finance · 127.0.0.1 #{second.pk}<" in page
    assert "hush-hush" not in page + admin_client.get(f"/alerts/destinations/{second.pk}").text
    assert list(Destination.objects.order_by("id").values_list("language", flat=True)) == ["en", "zh-hans"]
