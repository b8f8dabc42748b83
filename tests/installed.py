"""The main job, on the packages that `.ci/wheel` installed under the folder given."""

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


def main(scratch):
    (folder := scratch / "empty").mkdir()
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
        server.manage("verify")
    print("installed: the server and the client work")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
