"""A real Tokenbook, in its own processes, on a free loopback port."""

import atexit
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import httpx

MANAGE = (sys.executable, str(Path(__file__).parent.parent / "manage.py"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return result


@cache
def _prepared_data():
    """An empty store and the static files, which take a first start twice as long to make as all else that it does."""
    folder = tempfile.mkdtemp(prefix="tokenbook-prepared-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    server = Server(folder)
    server.data.mkdir()
    server.manage("shell", "-c", "from tokenbook import startup; startup.migrate(); startup.collect_static_files()")
    (server.data / "secret_key").unlink()
    return server.data


class Server:
    """Embedded, unless `env` gives DATABASE_URL and REDIS_URL. It keeps its port across restarts."""

    def __init__(self, folder, command=MANAGE, **env):
        self.folder, self.command, self.port = Path(folder), command, free_port()
        self.data, self.log = self.folder / "data", self.folder / "server.log"
        self.url = f"http://127.0.0.1:{self.port}"
        ours = ("DJANGO_", "TOKENBOOK_", "DATABASE_URL", "REDIS_URL")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= {"TOKENBOOK_DATA_DIR": str(self.data)} | env
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self.processes = []

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    def prepare(self):
        if self.command == MANAGE and not self.data.exists():
            unused = shutil.ignore_patterns("*.sqlite3*") if "DATABASE_URL" in self.env else None
            shutil.copytree(_prepared_data(), self.data, ignore=unused)

    def start(self):
        self.prepare()
        if self.command == MANAGE and not (self.data / "static").exists():
            shutil.copytree(_prepared_data() / "static", self.data / "static")
        web = self.spawn("serve", "--port", self.port)

        def is_up():
            assert web.poll() is None, self.log.read_text()
            with contextlib.suppress(httpx.TransportError):
                return self.http.get("/healthz").is_success

        wait_for(is_up)
        if self.env.get("REDIS_URL"):
            self.spawn("worker")

    def spawn(self, *args):
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [*self.command, *map(str, args)],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def kill(self, *processes):
        """kill -9, of the given processes or of all."""
        for process in processes or list(self.processes):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self.processes.remove(process)

    def manage(self, *args, check=True):
        if args[0] != "restore":
            self.prepare()
        done = subprocess.run(
            [*self.command, *map(str, args)], env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=600
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout.strip() if check else done

    @property
    def password(self):
        """Of `admin`, as the first run printed it."""
        return re.search(r"admin / (\S+)", self.log.read_text())[1]

    def sign_in(self):
        """`http` then acts as admin. Returns the cookies."""
        self.http.get("/login")
        token = self.http.cookies["csrftoken"]
        self.http.post("/login", data={"username": "admin", "password": self.password, "csrfmiddlewaretoken": token})
        return dict(self.http.cookies)

    def keys(self, project):
        """A new ingest key and a new read key."""
        return self.manage("create_key", project), self.manage("create_key", project, "--scope", "read")

    def post(self, key, events):
        return self.http.post("/api/v1/events", json=events, headers={"Authorization": f"Bearer {key}"})

    def get(self, key, path, **query):
        """From the read API, once everything accepted is recorded."""
        self.settle()
        reply = self.http.get(f"/api/v1/{path}", params=query, headers={"Authorization": f"Bearer {key}"})
        return reply.raise_for_status().json()

    def settle(self, seconds=60):
        wait_for(lambda: self.http.get("/healthz").json()["pending"] == 0, seconds)
