import json
import random
from hashlib import sha256

from ingest.calls import abbreviations
from ingest.calls.abbreviations import abbreviate_items, abbreviate_keys, expand
from ingest.ledger import store
from ingest.ledger.erasure import ERASED, EndUser, erase_from_requests
from ingest.ledger.reports import unpack
from ingest.ledger.reprice import reprice
from ingest.models import Request
from tests.events import event

PIECES = ['"', ":", ",", "[", "\\", "\1", "\2a", "usage", "output", '"usage":', '["output",', "a", "名", "\n"]


def test_any_json_comes_back_exactly_and_its_values_can_be_searched_for():
    pick = random.Random(1)

    def text():
        return "".join(pick.choices(PIECES, k=pick.randint(1, 3)))

    for _ in range(2000):
        value = text()
        document = json.dumps(
            [{text(): value}, {"usage": {text(): 1}}, [text(), 2]], separators=",:", ensure_ascii=False
        )
        assert expand(abbreviate_keys(document)) == expand(abbreviate_items(document)) == expand(document) == document
        assert json.dumps(value, ensure_ascii=False) in abbreviate_keys(document)


def test_stored_codes_keep_their_meaning():
    items, keys = abbreviations._ITEM_CODES, abbreviations._KEY_CODES
    assert (len(items), len(keys)) == (len(abbreviations._ITEMS), len(abbreviations._KEYS))
    released = [*list(items.items())[:5], *list(keys.items())[:100]]
    assert sha256(repr(released).encode()).hexdigest()[:16] == "a7217b384a678f4b"


def test_a_request_that_was_stored_as_plain_json_is_the_same_request(send):
    send(event("a", read=900, session_id="s"))
    (short,) = store.entries(Request.objects.all())
    Request.objects.update(reports=expand(short.reports), lines=expand(short.lines))
    (plain,) = store.entries(Request.objects.all())
    assert len(short.reports) * 2 < len(plain.reports) and len(short.lines) < len(plain.lines)
    assert (unpack(short), short.cost_lines()) == (unpack(plain), plain.cost_lines())
    send(event("a", read=900, session_id="s"))
    assert reprice("", "test").total.requests == 0
    assert store.entries(Request.objects.all()) == [plain]


def test_a_label_that_is_also_an_abbreviated_name_is_erased(send, project):
    send(event("a", user="usage"), event("a", output=999, latency_ms=5))
    assert sum(erase_from_requests(project.pk, EndUser("usage"))) == 1
    (entry,) = store.entries(Request.objects.all())
    assert sorted(report.user for report in unpack(entry)) == ["", ERASED]
