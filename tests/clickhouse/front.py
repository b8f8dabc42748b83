"""ClickHouse's engine, from chDB, behind as much of its HTTP interface as clickhouse-connect uses.

chDB admits one process, and this lets many share it. It keeps a real server's limits on a request's fields.
`python -m tests.clickhouse.front -- COMMAND...` runs a command with CLICKHOUSE_URL set to a fresh one.
"""

import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import uuid
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

PASSWORD = "s3cr@t/pass"
MOST_FIELDS, LARGEST_FIELD, LARGEST_QUERY = 1000, 128 * 1024, 256 * 1024
INSERT = re.compile(rb"(INSERT INTO .*?) FORMAT (\w+)\n(.*)", re.DOTALL)
NOT_SETTINGS = {"query", "query_id", "database", "wait_end_of_query", "client_protocol_version"}


class HangUp(Exception):
    """Raise it from `Front.before` or `Front.after` to close the connection without an answer."""


class Front:
    """It keeps its port and its data across restarts. `profile` holds the settings of its user."""

    def __init__(self, profile=None):
        self.profile = profile or {}
        self.database, self.port, self.server = f"tokenbook_{uuid.uuid4().hex[:8]}", 0, None
        self.connections = set()
        self.before = self.after = lambda statement: None  # called around each statement
        self.share_sent = lambda statement: 1  # of the answer, before the connection is closed

    def __enter__(self):
        import chdb

        self.engine = chdb.connect(":memory:")
        self.engine.query(f"CREATE DATABASE {self.database}")
        self.engine.query(f"USE {self.database}")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.engine.query(f"DROP DATABASE {self.database} SYNC")
        self.engine.close()

    @property
    def url(self):
        return f"http://tokenbook:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/{self.database}"

    def start(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.server.front, self.port = self, self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def run(self, statement):
        return self.engine.query(statement, "TSV").bytes().decode().strip()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        import chdb

        self.front, self.session, self.settings = self.server.front, chdb.connect(":memory:"), {}
        self.front.connections.add(self.connection)
        with contextlib.closing(self.session), contextlib.suppress(HangUp, ConnectionError):
            super().handle()
        self.front.connections.discard(self.connection)

    def do_POST(self):
        fields, body = self.read_request()
        insert = INSERT.match(body)
        statement = insert[1].decode() if insert else fields.get("query", "") + body.decode()
        try:
            self.admit(fields, statement)
            self.front.before(statement)
            answer = self.insert(statement, insert[2].decode(), insert[3]) if insert else self.query(statement, fields)
            self.front.after(statement)
        except RuntimeError as error:
            code = re.search(r"Code: (\d+)", str(error))[1]
            self.reply(500, str(error).encode(), {"X-ClickHouse-Exception-Code": code})
        else:
            self.reply(200, answer, {}, self.front.share_sent(statement))

    def read_request(self):
        fields = dict(parse_qsl(urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not (boundary := self.headers.get_boundary()):
            return fields, body
        for part in body.split(f"--{boundary}".encode())[1:-1]:
            head, _, value = part.partition(b"\r\n\r\n")
            fields[re.search(rb'name="(\w+)"', head)[1].decode()] = value.removesuffix(b"\r\n").decode()
        return fields, b""

    def admit(self, fields, statement):
        if self.headers["Authorization"] != "Basic " + b64encode(f"tokenbook:{PASSWORD}".encode()).decode():
            raise RuntimeError("Code: 516. DB::Exception: tokenbook: Authentication failed. (AUTHENTICATION_FAILED)")
        sizes = [len(value.encode()) for value in fields.values()]
        if len(sizes) > MOST_FIELDS or max(sizes, default=0) > LARGEST_FIELD or len(statement) > LARGEST_QUERY:
            raise RuntimeError("Code: 1000. Poco::Exception: HTML Form Exception: too long. (POCO_EXCEPTION)")
        self.session.query(f"USE {fields.get('database', 'default')}")
        for name, value in (self.front.profile | fields).items():
            if name not in NOT_SETTINGS and not name.startswith("param_") and self.settings.get(name) != value:
                self.session.query(f"SET {name} = '{value}'")
                self.settings[name] = value

    def insert(self, statement, kind, rows):
        with tempfile.NamedTemporaryFile() as file:
            file.write(rows)
            file.flush()
            self.session.query(f"{statement} FROM INFILE '{file.name}' FORMAT {kind}")
        return b""

    def query(self, statement, fields):
        parameters = {name[6:]: value for name, value in fields.items() if name.startswith("param_")}
        return self.session.query(statement, "TabSeparated", params=parameters).bytes() or b""

    def reply(self, status, body, headers, share=1):
        self.send_response(status)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        if sent := body[: int(len(body) * share)]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(sent), sent))
        if share < 1:
            raise HangUp
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


def main(command):
    if not command:
        return __doc__
    with Front() as front:
        return subprocess.run(command, env=os.environ | {"CLICKHOUSE_URL": front.url}).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[2:] if sys.argv[1:2] == ["--"] else sys.argv[1:]))
