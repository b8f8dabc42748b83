"""What the tests of the sources share."""

import json
from io import StringIO
from pathlib import Path

from django.core.management import call_command

from ingest.ledger import verify
from ingest.models import Request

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
