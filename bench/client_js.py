"""Milliseconds that the JavaScript client adds to a call: `python -m bench.client_js` prints one JSON line."""

import os
import shutil
import subprocess
import threading
from http.server import HTTPServer
from pathlib import Path

from bench.client import Sink

PACKAGE = Path(__file__).parents[1] / "client-js"


def main() -> None:
    if not (shutil.which("node") and (PACKAGE / "dist").exists()):
        print("The JavaScript client is skipped: it needs Node.js 20 or later, and `make setup-js`.")
        return
    sink = HTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    env = os.environ | {"TOKENBOOK_URL": f"http://127.0.0.1:{sink.server_port}", "TOKENBOOK_KEY": "key"}
    subprocess.run(["node", PACKAGE / "scripts/bench.js"], env=env, check=True)


if __name__ == "__main__":
    main()
