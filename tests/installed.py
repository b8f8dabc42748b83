"""The main job, on the packages that `.ci/wheel` installed under the folder given."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.server import Server

APP = """
import sys, tokenbook_client
book = tokenbook_client.Tokenbook(*sys.argv[1:])
usage = {"input_tokens": 1000, "output_tokens": 100}
book.record({"id": "msg_installed_0123456789", "type": "message", "model": "claude-sonnet-4-6", "usage": usage})
book.flush()
"""


def main(scratch, source):
    (folder := scratch / source).mkdir()
    with Server(folder, [scratch / "server/bin/tokenbook"]) as server:
        ingest_key, read_key = server.keys("default")
        subprocess.run([scratch / "client/bin/python", "-c", APP, server.url, ingest_key], cwd=folder, check=True)
        subprocess.run([scratch / "client/bin/tokenbook-client", "--help"], check=True, stdout=subprocess.DEVNULL)
        assert server.get(read_key, "requests/msg_installed_0123456789")["cost"] == "0.0045"

        assert "首次运行" in server.http.get("/login", headers={"Accept-Language": "zh"}).text
        server.sign_in()
        for path in ("/", "/requests/1", "/api/docs"):
            page = server.http.get(path).raise_for_status().text
            assets = re.findall(r'"(/static/[^"]+)"', page)
            assert assets, path
            for asset in assets:
                server.http.get(asset).raise_for_status()

        usage = {"input_tokens": 1_000_000, "output_tokens": 0}
        earlier = {"timestamp": "2026-05-10T12:00:00Z", "model": "claude-haiku-4-5", "user": "ada", "usage": usage}
        (events := folder / "events.jsonl").write_text(json.dumps(earlier))
        server.manage("import_usage", events, "--project", "default")
        server.manage("record_invoice", "2026-05", "1.10", "--provider", "anthropic")
        server.manage("close_month", "2026-05")
        (line,) = server.get(read_key, "statements/2026-05", group_by="user")["lines"]
        assert (line["key"], line["usage"], line["amount"]) == ("ada", "1.00", "1.10")
        server.manage("verify")
    print(f"installed from {source}: the server and the client work")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
