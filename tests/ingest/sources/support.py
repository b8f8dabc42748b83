"""What the tests of the sources share."""

import json
from io import StringIO
from pathlib import Path

import msgspec
from django.core.management import call_command

from ingest.intake.scrub import to_report
from ingest.ledger import verify
from ingest.models import Request
from ingest.sources.agents.log import Reader
from tokenbook_client.push.lines import lines_in, trimmed

FIXTURES = Path(__file__).parent / "fixtures"
SECRET = "swordfish"
_ROW = ("call_id", "timestamp", "provider", "model", "status", "session_id", "thread", "compacted", "user", "tags")
_FIGURES = ("uncached_input", "cache_read", "cache_write", "cache_write_1h", "output", "cost", "verdict", "lost")


def stored(project):
    """Oldest first, once it is checked that the sums agree with them and that no text was kept."""
    assert not verify.verify(project.pk).differences
    requests = Request.objects.filter(project=project).order_by("timestamp", "call_id")
    assert SECRET not in str(list(requests.values()))
    return list(requests)


def rows(project):
    return [[getattr(request, name) for name in (*_ROW, *_FIGURES)] for request in stored(project)]


def tokens(request):
    return request.uncached_input, request.cache_read, request.cache_write, request.output


def import_usage(project, *arguments):
    """Returns what it printed, and what it complained of."""
    out, err = StringIO(), StringIO()
    call_command("import_usage", *map(str, arguments), project=project.name, stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def numbers(requests):
    """Which of the mock's calls these are, once it is checked that each has that call's counts."""
    found = [(r.uncached_input + r.cache_read - 9000) // 100 for r in requests]
    assert [(r.uncached_input + r.cache_read, r.output) for r in requests] == [(9000 + 100 * n, 90 + n) for n in found]
    return found


def reports_in(lines, name="chat"):
    """What the readers make of a log, once it is checked that a push of one line at a time gives the same."""
    reader = Reader()
    whole = [event for line in lines for event in reader.read(json.dumps(line).encode(), name, "")]
    state, pushed = b"{}", []
    for line in filter(None, map(trimmed, lines_in(list(lines)))):
        reader, sent = msgspec.json.decode(state, type=Reader), json.dumps(line)
        pushed += reader.read(sent.encode(), name, "")
        state = msgspec.json.encode(reader)
        assert SECRET not in sent
    reports = [to_report(event, 1) for event in whole]
    assert [to_report(event, 1) for event in pushed] == reports
    return reports
