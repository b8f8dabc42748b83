import gc
from pathlib import Path

import certifi
import pytest

from tests.client import sdks
from tests.client.loopback import Inbox, Loopback
from tokenbook_client import Tokenbook


@pytest.fixture(scope="module", autouse=True)
def one_certificate(tmp_path_factory):
    """No test uses TLS, and an SDK takes forty times as long to make a client if it loads every certificate."""
    first, end, _ = Path(certifi.where()).read_bytes().partition(b"-----END CERTIFICATE-----\n")
    bundle = tmp_path_factory.mktemp("tls") / "bundle.pem"
    bundle.write_bytes(first + end)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(bundle))
        yield


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """The SDKs' classes are a great many objects, which each full collection would walk."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def provider():
    with Loopback() as provider:
        yield provider


@pytest.fixture
def inbox():
    with Inbox() as inbox:
        yield inbox


@pytest.fixture
def book(inbox):
    book = Tokenbook(inbox.url, "ingest-key", exit_timeout=0)
    yield book
    inbox.replies.clear()
    book.flush(2)


@pytest.fixture
def sent(book, inbox, caplog):
    """Returns the events so far, and checks that the client hid no failure of its own."""

    def sent():
        assert book.flush()
        assert [record.getMessage() for record in caplog.records if record.name == "tokenbook"] == []
        return inbox.events

    return sent


@pytest.fixture
def gpt(book, provider):
    return book.track(sdks.gpt(provider.url))
