"""Times every interface. `verify` must be clean after each run."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import arithmetic, copy_only, ingest, large, pages, peer
from bench.traffic import SHAPES

PARTS = ("ingest", "arithmetic", "explore", "pages", "large", "client", "client_js", "transcripts")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=(*PARTS, "copy_only"), default=PARTS)
    parser.add_argument("--rows", type=int, default=1_000_000, help="requests in the large store")
    parser.add_argument("--shape", choices=SHAPES, default="users", help="what the large store has many of")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--store", type=Path, metavar="FOLDER", help="keep the large store here, to use again")
    place.add_argument("--postgresql", action="store_true", help="for the large store, with Redis and a worker")
    parser.add_argument("--clickhouse", action="store_true", help="for copy_only; chDB must be installed")
    parser.add_argument("--mlflow", type=Path, metavar="PYTHON", help="a Python with MLflow installed, to compare with")
    parser.add_argument("--repeats", type=int, default=pages.REPEATS, help="how often to fetch each page")
    parser.add_argument("--verbose", action="store_true", help="list every page's time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tokenbook-bench-") as scratch:
        folder = Path(scratch)
        if "ingest" in options.only:
            ingest.run(folder, options.mlflow and peer.mlflow_rate(options.mlflow.absolute(), folder))
        if "arithmetic" in options.only:
            arithmetic.run(folder)
        store, shape = options.store or folder / "large", SHAPES[options.shape]
        if {"explore", "pages", "large"}.intersection(options.only):
            with large.server_in(store, postgresql=options.postgresql) as server:
                large.run(server, options.rows, shape, options.only, options.repeats, verbose=options.verbose)
        if "copy_only" in options.only:
            with large.server_in(store, postgresql=False) as server:
                large.fill(server, large.MOST_SENT, shape)
            copy_only.run(store, folder / "copy-only", options.rows, clickhouse=options.clickhouse)
    for script in ("client", "client_js", "transcripts"):
        if script in options.only:
            subprocess.run([sys.executable, "-m", f"bench.{script}"], check=True)


main()
