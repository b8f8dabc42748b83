"""Real PostgreSQL and Redis servers, on free loopback ports, with their files in a temporary folder.

`python -m tests.services -- COMMAND...` runs a command with DATABASE_URL and REDIS_URL set to fresh ones.
"""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from functools import cached_property
from pathlib import Path

import psycopg
import redis

from tests.server import Server, free_port, wait_for

_DEBIAN = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
PATH = os.pathsep.join([*map(str, _DEBIAN), os.environ.get("PATH", "")])


def program(name):
    return shutil.which(name, path=PATH)


def missing():
    return [name for name in ("initdb", "postgres", "pg_dump", "redis-server") if not program(name)]


class Service:
    user = None

    def __enter__(self):
        self.folder, self.port, self.process = Path(tempfile.mkdtemp(prefix="tokenbook-service-")), free_port(), None
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def start(self, largest_file=None):
        """Writes past `largest_file` bytes fail, as they do on a full disk."""

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

        log = self.folder / "log"
        with log.open("wb") as output:
            options = {"user": self.user, "cwd": self.folder, "preexec_fn": largest_file and limit}
            self.process = subprocess.Popen(self.command(), stdout=output, stderr=output, **options)

        def is_up():
            assert self.process.poll() is None, log.read_text()
            with contextlib.suppress(psycopg.OperationalError, redis.ConnectionError):
                return self.ping()

        wait_for(is_up)

    def stop(self):
        """As a crash would, with no time to save anything."""
        if self.process:
            self.process.send_signal(self.crash)
            self.process.wait()


class Postgres(Service):
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    crash = signal.SIGQUIT

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--auth=trust", "--username=tokenbook", "--encoding=UTF8", "--locale=C.UTF-8", "--wal-segsize=1"]
        command = [program("initdb"), "--no-sync", *options, "data"]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def command(self):
        settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--max_wal_size=1GB"]
        return [program("postgres"), "-D", "data", "-p", str(self.port), *settings]

    def url(self, database="postgres"):
        return f"postgres://tokenbook@127.0.0.1:{self.port}/{database}"

    def ping(self):
        return self.run("SELECT 1")

    def run(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as link:
            cursor = link.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, template="template1"):
        """Returns its URL."""
        name = f"tokenbook_{uuid.uuid4().hex[:8]}"
        self.run(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def migrated_database(self):
        """As `new_database`, but a copy of one that has the tables."""
        return self.new_database(self._migrated)

    @cached_property
    def _migrated(self):
        url = self.new_database()
        with tempfile.TemporaryDirectory() as folder:
            Server(folder, DATABASE_URL=url).manage("migrate", "--skip-checks")
        return url.rpartition("/")[2]


class Redis(Service):
    crash = signal.SIGKILL

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def url(self, database=0):
        return f"redis://127.0.0.1:{self.port}/{database}"

    def client(self):
        return redis.Redis("127.0.0.1", self.port, retry=None)

    def ping(self):
        return self.client().ping()


def main(command):
    if not command or missing():
        return f"Not installed: {', '.join(missing())}" if command else __doc__
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with Postgres() as postgres, Redis() as broker:
        urls = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": broker.url()}
        return subprocess.run(command, env=os.environ | urls).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[2:] if sys.argv[1:2] == ["--"] else sys.argv[1:]))
