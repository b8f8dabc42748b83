import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


def _environment(url, key="key", **env):
    return os.environ | env | {"TOKENBOOK_URL": url, "TOKENBOOK_KEY": key, "PYTHONPATH": str(ROOT / "client/src")}


def run_python(*arguments, typed="", exit_code=0, **settings):
    """Runs an app in a process of its own and returns what it printed."""
    done = subprocess.run(
        [sys.executable, *arguments],
        env=_environment(**settings),
        cwd=ROOT,
        input=typed,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == exit_code, done.stderr
    return done


@contextmanager
def running_python(*arguments, pass_fds=(), **settings):
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, env=_environment(**settings), cwd=ROOT, pass_fds=pass_fds) as process:
        try:
            yield process
        finally:
            process.kill()
