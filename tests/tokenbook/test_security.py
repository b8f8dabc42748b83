import re
import socket

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from tests.events import event
from tests.server import Server
from tokenbook import environment
from tokenbook.data_dir import ASSETS

PASSWORD = "correct horse battery"


@pytest.fixture
def sign_in(client, db):
    User.objects.create_user("ada", password=PASSWORD)

    def attempt(password, forwarded="", peer="10.0.0.1"):
        form, headers = {"username": "ada", "password": password}, {"X-Forwarded-For": forwarded}
        return client.post("/login", form, headers=headers, REMOTE_ADDR=peer).status_code

    return attempt


def test_five_failures_lock_a_name_at_that_address_whatever_it_claims_to_forward(sign_in):
    assert [sign_in("wrong", f"192.0.2.{n}") for n in range(5)] == [200, 200, 200, 200, 429]
    assert (sign_in(PASSWORD), sign_in(PASSWORD, peer="10.0.0.2")) == (429, 302)


def test_behind_a_proxy_a_stranger_locks_out_only_themselves(sign_in, settings):
    settings.PROXIES = 1
    for n in range(5):
        sign_in("wrong", f"192.0.2.{n}, 198.51.100.1")
    assert (sign_in(PASSWORD, "198.51.100.1"), sign_in(PASSWORD, "198.51.100.2")) == (429, 302)
    assert sign_in(PASSWORD, "not an address") == 302


def test_resetting_a_password_lifts_the_lock_and_ends_old_sessions(sign_in, client, capsys):
    assert sign_in(PASSWORD) == 302
    call_command("reset_password", "ada")
    assert client.get("/settings").status_code == 302
    for _ in range(5):
        sign_in("wrong")
    call_command("reset_password", "ada")
    assert sign_in(capsys.readouterr().out.split()[-1]) == 302


def test_pages_may_load_nothing_from_elsewhere_and_run_nothing_inline(client, db):
    policy = client.get("/login")["Content-Security-Policy"]
    assert policy.startswith("default-src 'self';") and "unsafe" not in policy


def test_static_files_are_compressed_and_kept_until_they_change(tmp_path):
    with Server(tmp_path) as server:
        server.sign_in()
        pages = server.http.get("/").text + server.http.get("/api/docs").text
        urls = re.findall(r'"(/static/[^"]+\.(?:css|js))"', pages)
        assert any("swagger-ui-bundle" in url for url in urls)
        for url in urls:
            assert "immutable" in server.http.get(url).raise_for_status().headers["Cache-Control"]
        styles = server.http.get(next(url for url in urls if re.fullmatch(r"/static/tokenbook\.\w+\.css", url)))
        assert (styles.headers["Content-Encoding"], styles.headers["Content-Type"][:8]) == ("gzip", "text/css")
        assert styles.content == (ASSETS / "static/tokenbook.css").read_bytes()


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("TOKENBOOK_BASE_URL", "tokens.example.com", environment.base_url),
        ("TOKENBOOK_BASE_URL", "https://example.com/tokens", environment.base_url),
        ("TOKENBOOK_BASE_URL", "https://example.com:port", environment.base_url),
        ("TOKENBOOK_TIME_ZONE", "Paris", environment.time_zone),
        ("REDIS_URL", "localhost:6379", environment.redis_url),
        ("DATABASE_URL", "mysql://user:hunter2@localhost/db", lambda: environment.database(None)),
        ("TOKENBOOK_RETENTION_DAYS", "-1", lambda: environment.whole_number("TOKENBOOK_RETENTION_DAYS", 0)),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value, read):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name) as raised:
        read()
    assert "hunter2" not in str(raised.value)


def test_one_base_url_sets_hosts_cookies_and_links_behind_a_tls_proxy(tmp_path):
    proxy = {"Host": "tokens.example.com", "X-Forwarded-Proto": "https", "Origin": "https://tokens.example.com"}
    with Server(tmp_path, TOKENBOOK_BASE_URL="https://Tokens.example.com:443/") as server:
        token = server.http.get("/login", headers=proxy).cookies["csrftoken"]
        form = {"username": "admin", "password": server.password, "csrfmiddlewaretoken": token}
        reply = server.http.post("/login", data=form, headers=proxy | {"Cookie": f"csrftoken={token}"})
        assert reply.status_code == 302 and "max-age" in reply.headers["Strict-Transport-Security"]
        assert ["Secure" in cookie for cookie in reply.headers.get_list("Set-Cookie")] == [True, True]

        ingest, read = ({"Authorization": f"Bearer {key}"} for key in server.keys("shop"))
        inside = {"Host": "web:8000"}
        assert server.http.post("/api/v1/events", json=[event("a"), event("b")], headers=inside | ingest).is_success
        assert server.http.get("/healthz", headers=inside).is_success
        refused = server.http.get("/login", headers=inside)
        assert refused.status_code == 400 and "TOKENBOOK_BASE_URL" in refused.text
        page = server.http.get("/api/v1/requests?limit=1", headers=proxy | read).json()
        assert page["next"].startswith("https://tokens.example.com/")


def test_a_server_on_loopback_answers_only_to_loopback_names(server):
    statuses = [server.http.get("/login", headers={"Host": host}).status_code for host in ("localhost", "other.test")]
    assert statuses == [200, 400]


def test_the_data_folder_is_private_to_its_owner(server):
    assert server.data.stat().st_mode & 0o077 == (server.data / "secret_key").stat().st_mode & 0o077 == 0


def test_a_malformed_request_is_not_quoted_in_the_log(server):
    with socket.create_connection(("127.0.0.1", server.port)) as link:
        link.sendall(b"POST /api/v1/events HTTP/1.1\r\nAuthorization Bearer tb_private\r\n\r\n")
        assert b" 400 " in link.recv(1000)
    assert "tb_private" not in server.log.read_text()
