import pytest

from tests.client import sdks
from tests.client.loopback import Inbox, Loopback
from tokenbook_client import Tokenbook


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
