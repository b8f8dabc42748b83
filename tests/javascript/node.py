"""Runs Node.js beside the JavaScript client, which `make setup-js` builds."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "client-js"


def run_node(*arguments, env=None, stdin=""):
    if not (shutil.which("node") and (PACKAGE / "dist").exists()):
        reason = "the JavaScript client needs Node.js 20 or later, and `make setup-js`"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return subprocess.run(
        ["node", *arguments],
        cwd=PACKAGE,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


def run_script(source, env=None, stdin=""):
    """An ES module, which can import `tokenbook-client` and the packages that it is tested with."""
    return run_node("--input-type=module", "--eval", source, env=env, stdin=stdin)
