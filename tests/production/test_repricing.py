import csv
from decimal import Decimal

from tests.deployment import EVENT_COST, Sender
from tests.events import RATES


def test_embedded_ingest_goes_on_through_a_reprice_and_an_export(embedded):
    server, sender = embedded, Sender(embedded)
    headers = {"Authorization": f"Bearer {server.manage('create_key', sender.project, '--scope', 'read')}"}
    with sender.under_load():
        while len(sender.acknowledged) < 50:  # several pages of each
            sender.wait_for_more()
        server.set_prices({key: str(Decimal(rate) * 2) for key, rate in RATES.items()})
        sender.wait_for_more()
        server.manage("reprice")
        with server.http.stream("GET", "/api/v1/export/requests.csv", headers=headers) as export:
            sender.wait_for_more()  # while the reader dawdles
            rows = list(csv.DictReader(export.iter_lines()))
    assert len({row["request_id"] for row in rows}) == len(rows) > 2000
    assert {row["spend_usd"] for row in rows} == {"0.0029"}
    assert sender.statuses == {202}
    sender.assert_nothing_is_lost_or_doubled(cost=EVENT_COST * 2)
