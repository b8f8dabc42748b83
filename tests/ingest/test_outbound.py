import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from threading import Thread

import pytest

from ingest.runtime import outbound


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.seen.append((self.path, self.headers["Host"], self.rfile.read(int(self.headers["Content-Length"]))))
        with suppress(OSError):
            if self.path.startswith("/drip"):
                self.wfile.write(b"HTTP/1.0 200 OK\r\nX-Slow: " + b"1\r\n\r\n" * (self.path == "/drip-body"))
                for _ in range(200):
                    self.wfile.write(b"a")
                    time.sleep(0.05)
                return
            self.send_response(307 if self.path == "/moved" else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(b"x" * 100)

    def log_message(self, *args):
        pass


@pytest.fixture
def mock(settings):
    settings.ALLOW_PRIVATE_HOSTS = ["127.0.0.0/8"]
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def resolves_to(monkeypatch):
    return lambda *found: monkeypatch.setattr(outbound, "resolve", lambda host: [ip_address(a) for a in found])


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.7.7", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_a_host_with_any_private_address_is_refused(resolves_to, address):
    resolves_to("93.184.216.34", address)
    with pytest.raises(outbound.Refused, match="TOKENBOOK_ALLOW_PRIVATE_HOSTS"):
        outbound.check("https://hooks.test/secret")


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"])
def test_a_public_address_passes(resolves_to, address):
    resolves_to(address)
    assert outbound.check("https://hooks.test/")[1] == [ip_address(address)]


@pytest.mark.parametrize(
    "url", ["", "file:///tmp/x", "ftp://hooks.test", "hooks.test", "http://", "http://a.test:99999"]
)
def test_only_http_urls_pass(resolves_to, url):
    resolves_to("93.184.216.34")
    with pytest.raises(outbound.Refused):
        outbound.check(url)


def test_loopback_is_refused_by_default(mock, settings):
    settings.ALLOW_PRIVATE_HOSTS = []
    with pytest.raises(outbound.Refused):
        outbound.send("POST", mock.url)
    assert mock.seen == []


def test_the_checked_address_is_called_under_the_hosts_name(mock, settings, resolves_to):
    settings.ALLOW_PRIVATE_HOSTS = ["hooks.test"]
    resolves_to("127.0.0.1")
    host = f"hooks.test:{mock.server_port}"
    assert outbound.send("POST", f"http://{host}/a?b=1", content=b"hi").body == b"x" * 100
    assert mock.seen == [("/a?b=1", host, b"hi")]


def test_a_redirect_is_not_followed(mock):
    assert outbound.send("POST", f"{mock.url}/moved").status == 307
    assert len(mock.seen) == 1


def test_a_large_answer_is_refused(mock):
    with pytest.raises(outbound.OutboundError, match="larger than 99 bytes"):
        outbound.send("POST", mock.url, max_bytes=99)


@pytest.mark.parametrize("path", ["/drip-headers", "/drip-body"])
def test_a_dripping_answer_is_cut_off(mock, path):
    with pytest.raises(outbound.OutboundError, match=r"within 0\.3 seconds"):
        outbound.send("POST", mock.url + path, seconds=0.3)
