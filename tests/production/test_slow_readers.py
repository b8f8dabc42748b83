"""No reader, however slow, holds up senders or other readers."""

import socket
from contextlib import ExitStack

from tests.deployment import Sender
from tests.events import event
from tests.server import wait_for
from tokenbook.pools import MAX_DOWNLOADS

MOST_WORKERS = 4


def test_paused_downloads_stop_neither_ingest_nor_pages(embedded):
    sender = Sender(embedded)
    key = embedded.manage("create_key", sender.project, "--scope", "read")
    headers = {"Authorization": f"Bearer {key}"}
    padding = {f"tag-{n}": "x" * 200 for n in range(20)}  # so that an export outgrows the sockets' buffers
    embedded.post(sender.key, [event(f"old-{n}", tags=padding) for n in range(2500)]).raise_for_status()
    download = f"GET /api/v1/export/requests.csv HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n\r\n"
    statuses = []
    with ExitStack() as stack:
        while b"503" not in statuses:
            assert len(statuses) <= MAX_DOWNLOADS * MOST_WORKERS
            link = stack.enter_context(socket.create_connection(("127.0.0.1", embedded.port), timeout=60))
            link.sendall(download.encode())
            statuses.append(link.recv(100).split()[1])
        assert statuses.count(b"200") >= MAX_DOWNLOADS
        assert [sender.send() for _ in range(5)] == [202] * 5
        assert embedded.http.get("/api/v1/requests", headers=headers).status_code == 200

    def whole_export():
        reply = embedded.http.get("/api/v1/export/requests.csv", headers=headers)
        return reply.is_success and reply.text

    assert len(wait_for(whole_export).splitlines()) == 1 + 2500 + 250
