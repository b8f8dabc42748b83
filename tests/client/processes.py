import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_python(*arguments, url, key="key", typed="", **env):
    """Runs an app in a process of its own and returns what it printed."""
    env |= {"TOKENBOOK_URL": url, "TOKENBOOK_KEY": key, "PYTHONPATH": str(ROOT / "client/src")}
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | env, cwd=ROOT, input=typed, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done
