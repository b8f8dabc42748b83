"""What pages say where a bare figure or status would mislead."""

from django.test import Client
from django.utils import translation
from django.utils.translation import trans_real

from dashboard.templatetags.tokenbook import verdict_badge
from tests.events import MONTH, event


def test_cache_figures_that_nothing_reported_are_not_shown_as_zero(admin_client, send):
    send(event("silent") | {"usage": {"prompt_tokens": 10, "completion_tokens": 5}})
    page = admin_client.get(f"/months?month={MONTH}").text
    assert "$0.00<" not in page
    assert page.count("not reported") == 2  # saved and lost
    assert page.count("n/r</span></a>") == 4  # reads and writes, of the row and the total


def test_a_small_overcharge_is_shown_with_the_digits_that_subtract_to_it(admin_client, send):
    send(event("greedy", uncached=344_600, output=0, billed_cost="0.7862"))
    page = admin_client.get(f"/billing?month={MONTH}").text
    assert all(figure in page for figure in ("$0.7862", "$0.6892", "+$0.097"))


def test_a_stale_form_says_what_to_do(db):
    reply = Client(enforce_csrf_checks=True).post("/login")
    assert reply.status_code == 403
    assert "reload the page" in reply.text


def test_a_cached_badge_follows_the_language(monkeypatch):
    monkeypatch.setitem(trans_real.translation("de")._catalog._catalogs[0], "Rerouted", "Umgeleitet")
    assert ">Rerouted<" in verdict_badge("rerouted")
    with translation.override("de"):
        assert ">Umgeleitet<" in verdict_badge("rerouted")
