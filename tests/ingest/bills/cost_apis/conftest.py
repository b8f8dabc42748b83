"""A loopback mock of the three cost APIs."""

import json
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import StringIO
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core.management import call_command

from ingest.bills.cost_apis import days, storing
from ingest.bills.cost_apis.pull import APIS
from ingest.runtime import pulling
from pricing.times import microseconds, utc_midnight
from tests.events import MODEL

DAY = timedelta(days=1)


class Providers:
    """`costs` holds each day's dollars by workspace. `faults` answer some requests, by their number, instead."""

    key = "sk-admin-hush-hush-0123456789"
    page_size = 7

    def __init__(self, project):
        self.project, self.now = project, datetime(2026, 9, 3, 6, tzinfo=UTC)
        self.costs, self.faults, self.asked, self.waits = {}, {}, [], []

    def pull(self, *options, api="anthropic"):
        out = StringIO()
        arguments = (api, "--project", self.project.name, "--url", self.url, *options)
        call_command("pull_costs", *arguments, stdout=out, stderr=out)
        return out.getvalue()

    def answer(self, path, query, headers):
        if path == "/v1/organizations/cost_report":
            assert (headers["x-api-key"], headers["anthropic-version"]) == (self.key, "2023-06-01")
            assert query["group_by[]"] == ["description", "workspace_id"] and int(query["limit"][0]) <= 31
            span = (datetime.fromisoformat(query[name][0]).date() for name in ("starting_at", "ending_at"))
            return self._page(*span, query, self._anthropic)
        assert headers["Authorization"] == f"Bearer {self.key}"
        if path == "/v1/organization/costs":
            assert query["group_by[]"] == ["line_item", "project_id"]
            span = (datetime.fromtimestamp(int(query[name][0]), UTC).date() for name in ("start_time", "end_time"))
            return self._page(*span, query, self._openai)
        assert path == "/api/v1/activity"
        rows = [
            {"date": f"{day} 00:00:00", "model": MODEL, "usage": float(usd), "byok_usage_inference": 0}
            for day in (self.now.date() - DAY * n for n in range(1, 31))
            for workspace, usd in self._of(day)
            if query.get("workspace_id") in (None, [workspace])
        ]
        return {"data": rows}

    def _page(self, first, end, query, bucket):
        first = date.fromisoformat(query["page"][0]) if "page" in query else first
        stop = min(first + DAY * self.page_size, end)
        data = [bucket(first + DAY * n) for n in range((stop - first).days)]
        return {"data": data, "has_more": stop < end, "next_page": str(stop) if stop < end else None}

    def _of(self, day):
        return self.costs.get(str(day)[5:], {}).items()

    def _anthropic(self, day):
        results = [
            {"amount": str(Decimal(usd) * 100), "currency": "USD", "model": MODEL, "workspace_id": workspace}
            for workspace, usd in self._of(day)
        ]
        return {"starting_at": f"{day}T00:00:00Z", "ending_at": f"{day + DAY}T00:00:00Z", "results": results}

    def _openai(self, day):
        results = [
            {"amount": {"value": float(usd), "currency": "usd"}, "model": MODEL, "project_id": workspace}
            for workspace, usd in self._of(day)
        ]
        start = int(utc_midnight(day).timestamp())
        return {"start_time": start, "end_time": start + 86_400, "results": results}


@pytest.fixture
def providers(project, settings, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            mock.asked.append(self.path)
            fault = mock.faults.get(len(mock.asked))
            status, body = fault or (200, mock.answer(url.path, parse_qs(url.query), self.headers))
            self.send_response(status)
            self.send_header("Location", f"{mock.url}/elsewhere")
            self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    mock = Providers(project)
    settings.ALLOW_PRIVATE_HOSTS = ["127.0.0.1"]
    monkeypatch.setattr(pulling, "time", SimpleNamespace(sleep=mock.waits.append))
    for module in (days, storing):
        monkeypatch.setattr(module, "now", lambda: microseconds(mock.now))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock.url = f"http://127.0.0.1:{server.server_port}"
        for api in APIS.values():
            monkeypatch.setenv(api.key_variable, mock.key)
            monkeypatch.setattr(api, "default_url", mock.url)  # so that no test can reach a provider
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        server.shutdown()
