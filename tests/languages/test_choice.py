import re
from datetime import date

import pytest
from django import forms
from django.test import Client
from django.utils import translation
from django.utils.formats import date_format

from dashboard import formatting
from ingest.models import Key
from tests.events import MONTH, event
from tokenbook.locale.en import formats as english_formats
from tokenbook.locale.zh_Hans import formats as chinese_formats

CHINESE = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}


def language_of(reply):
    return re.search(r'<html lang="([^"]+)"', reply.text)[1]


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        *((tag, "zh-hans") for tag in ("zh", "zh-CN", "zh-SG", "zh-TW", "zh-HK", "zh-Hant-TW", "fr,zh;q=0.5")),
        *((tag, "en") for tag in ("", "en-GB,zh;q=0.5", "fr", "*", "../zh;;")),
    ],
)
def test_the_browser_chooses(client, db, asked, given):
    reply = client.get("/login", headers={"Accept-Language": asked})
    assert (language_of(reply), reply["Content-Language"]) == (given, given)
    assert "Accept-Language" in reply["Vary"]


def test_the_switch_overrules_the_browser_and_outlasts_a_sign_in(admin_user):
    client = Client(headers=CHINESE)
    assert 'name="language" value="en"' in client.get("/login?next=/logs").text
    reply = client.post("/language", {"language": "en", "next": "/login?next=/logs"})
    assert reply.url == "/login?next=/logs" and reply.cookies["django_language"]["max-age"] > 300 * 86_400
    client.force_login(admin_user)
    assert language_of(client.get("/settings")) == "en"
    assert language_of(client.post("/logout", follow=True)) == "en"


def test_the_switch_never_leads_to_an_address_that_only_takes_a_form(admin_client):
    page = admin_client.post("/settings/projects", {"name": ""}, headers={"Referer": "http://testserver/settings"})
    assert 'name="next" value="http://testserver/settings"' in page.text


def test_djangos_own_messages_are_chinese(admin_client, client):
    wrong = {"username": "admin", "password": "wrong"}
    assert "请输入一个正确的用户名和密码" in client.post("/login", wrong, headers=CHINESE).text
    weak = {"old_password": "password", "new_password1": "12345", "new_password2": "12345"}
    errors = re.findall(r'role="alert">([^<]+)', admin_client.post("/settings/password", weak, headers=CHINESE).text)
    assert len(errors) == 3 and not re.search("[a-z]", "".join(errors))


def test_programs_get_the_same_in_any_language(client, project, send):
    send(event("r1", session_id="s1"), event("r2", model="unheard-of"))
    key = {"Authorization": f"Bearer {Key.issue(project, 'read')}"}
    routes = ("requests/r1", f"overview?month={MONTH}", "export/requests.csv", f"months/{MONTH}/export.csv")
    for route in (*routes, "requests?limit=many", "requests/none", "nowhere"):
        client.cookies.clear()
        english = client.get(f"/api/v1/{route}", headers=key).getvalue()
        client.cookies["django_language"] = "zh-hans"
        client.get("/login")
        assert client.get(f"/api/v1/{route}", headers=key | CHINESE).getvalue() == english
    assert client.post("/api/v1/events", headers=CHINESE).text.isascii()


def test_no_page_leaves_its_words_for_the_next(admin_client, send):
    send(event("r1", write=9000, session_id="s1"), event("r2", read=9000, at=30, session_id="s1"))
    for path in ("/", "/logs", "/sessions", "/cache", "/explore", "/months"):
        assert "概览" in admin_client.get("/", headers=CHINESE).text
        admin_client.get(path, {"month": MONTH}, headers=CHINESE)
        english = admin_client.get(path, {"month": MONTH}).text.replace("中文", "")
        assert not re.search(r"[一-鿿]|\\u[4-9][0-9a-f]{3}", english), path


def test_dates_and_durations_are_local_but_money_and_form_values_are_not():
    day = date(2026, 9, 5)
    with translation.override("zh-hans"):
        assert (date_format(day), date_format(day, "MONTH_DAY_FORMAT")) == ("2026年9月5日", "9月5日")
        assert (formatting.duration(3_900 * 10**6), formatting.latency(250)) == ("1 小时 5 分", "250 毫秒")
        assert formatting.exact_usd(12_345_678_900_000) == "$1,234.56789"
        assert forms.DateInput().format_value(day) == "2026-09-05"


def test_every_date_format_has_a_chinese_form():
    assert {name for name in vars(english_formats) if name.isupper()} <= set(vars(chinese_formats))
