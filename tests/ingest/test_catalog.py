import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from django.core.management import CommandError, call_command

from ingest.runtime import jobs
from ingest.sources import catalog
from pricing import book, changes, updates
from pricing.catalog import bundled
from pricing.models import CatalogUpdate, PriceChange
from tests.catalogs import litellm_list, published
from tests.events import event
from tests.server import Server


@pytest.fixture
def publish(tmp_path, settings):
    settings.ALLOW_PRIVATE_HOSTS = ["127.0.0.1"]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        Thread(target=host.serve_forever, args=[0.01], daemon=True).start()

        def at_a_url(text, name="prices"):
            (tmp_path / name).write_text(text)
            return f"http://127.0.0.1:{host.server_port}/{name}"

        yield at_a_url
        host.shutdown()


def test_an_update_prices_the_next_event_and_keeps_models_that_it_omits(publish, send, api):
    call_command("update_prices", "--url", publish(published()))
    send(event("new", model="claude-novel-9"), event("old", model="claude-sonnet-4-6"))
    assert api("requests/new")["cost"] == "0.00373"
    assert api("requests/new")["price"]["origin"].startswith("genai-prices as of 20")
    assert api("requests/old")["price"]["origin"] == str(bundled().origin)


def test_staff_update_the_catalog_from_the_page(publish, admin_client, monkeypatch):
    monkeypatch.setattr(catalog, "URL", publish(published()))
    monkeypatch.setattr(catalog, "LITELLM_URL", publish(litellm_list(), "litellm"))
    job = admin_client.post("/prices/update").url
    jobs.run_waiting()
    assert "The new catalog lists 2 models" in admin_client.get(job).text


def test_an_upgrade_brings_back_the_bundled_catalog(publish, db, monkeypatch):
    call_command("update_prices", "--url", publish(published()))
    assert updates.latest() is not bundled()
    monkeypatch.setattr(updates, "_BUNDLED_RELEASE", "genai-prices 99")
    assert updates.latest() is bundled()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<html>", "not JSON"),
        ('{"gpt": {"input_cost_per_token": 1}}', "list of providers"),
        ("[]", "no models"),
        (published()[:-9], "not JSON"),
        (published(match=3), "as genai-prices publishes"),
        (published(id=None), "0.models.0.id"),
        (published(match={"regex": "("}), "anthropic/claude-novel-9"),
        (published(prices={"input_mtok": -1}), "a rate is not from 0"),
        (litellm_list(off_peak_pricing={"hours_utc": "nightly"}), "no models"),
        (litellm_list(input_cost_per_token=0, output_cost_per_token=0), "no models"),
    ],
)
def test_a_bad_catalog_is_refused_and_changes_nothing(publish, db, text, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("update_prices", "--url", publish(text))
    assert book.current().catalog is bundled() and not CatalogUpdate.objects.exists()


def test_a_plain_update_renews_both_lists_and_keeps_models_that_they_omit(publish, monkeypatch, send, api):
    monkeypatch.setattr(catalog, "URL", publish(published()))
    monkeypatch.setattr(catalog, "LITELLM_URL", publish(litellm_list(), "litellm"))
    for _ in range(2):
        call_command("update_prices")
    send(
        event("dated", model="claude-novel-9"),
        event("new", 1000, output=100, provider="dashscope", model="qwen-novel"),
        event("old", 1000, output=100, provider="dashscope", model="qwen3.5-flash"),
    )
    assert [api(f"requests/{name}")["cost"] for name in ("dated", "new", "old")] == ["0.00373", "0.0028", "0.00014"]
    assert api("requests/new")["price"]["origin"].startswith("LiteLLM as of 20")
    assert api("requests/old")["price"]["origin"] == str(bundled().litellm.origin)
    assert CatalogUpdate.objects.count() == 2


def test_one_list_that_fails_does_not_hold_back_the_other(publish, monkeypatch, db):
    monkeypatch.setattr(catalog, "URL", publish("") + "-moved")
    monkeypatch.setattr(catalog, "LITELLM_URL", publish(litellm_list(), "litellm"))
    with pytest.raises(CommandError, match=r"genai-prices list was not updated.*404.*other list was updated"):
        call_command("update_prices")
    assert book.current().catalog.find("dashscope", "qwen-novel")


def test_a_wrong_entry_upstream_is_left_out_and_logged(publish, db):
    wrong = {"dashscope/qwen3.5-flash": {"litellm_provider": "dashscope", "input_cost_per_token": 0.1}}
    call_command("update_prices", "--url", publish(json.dumps(json.loads(litellm_list()) | wrong)))
    assert book.current().catalog.find("dashscope", "qwen3.5-flash").origin == bundled().litellm.origin
    assert "Left out 1 as wrong, such as dashscope/qwen3.5-flash" in changes.summary(PriceChange.objects.get())


def test_saved_copies_of_both_lists_load_together(tmp_path, db):
    (tmp_path / "a").write_text(litellm_list())
    (tmp_path / "b").write_text(published())
    call_command("update_prices", "--file", tmp_path / "a", "--file", tmp_path / "b")
    found = book.current().catalog
    assert found.find("dashscope", "qwen-novel") and found.find("anthropic", "claude-novel-9")


def test_a_failed_fetch_names_its_status(publish):
    with pytest.raises(CommandError, match="status 404"):
        call_command("update_prices", "--url", publish("") + "-moved")


def test_an_update_reaches_a_running_server_and_outlives_it(tmp_path):
    (file := tmp_path / "catalog.json").write_text(published())
    with Server(tmp_path) as server:
        ingest_key, read_key = server.keys("shop")
        server.post(ingest_key, event("before", model="claude-novel-9"))
        server.manage("update_prices", "--file", file)
        server.post(ingest_key, event("after", model="claude-novel-9", at=1))
        server.kill()
        server.start()
        server.post(ingest_key, event("restarted", model="claude-novel-9", at=2))
        assert [r["cost"] for r in server.get(read_key, "requests")["results"]] == ["0.00373", "0.00373", None]
