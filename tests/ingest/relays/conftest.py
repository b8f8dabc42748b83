from itertools import count

import pytest

from tests.ingest.sources.support import import_usage, write


@pytest.fixture
def take(project, tmp_path):
    """Imports lines of JSON, or a file, as the relay's. Returns what the command printed."""
    names = count()

    def run(*lines, to=project, options=("--provider", "a-relay"), complaint=""):
        path = write(tmp_path / f"{next(names)}.jsonl", *lines) if isinstance(lines[0], dict) else lines[0]
        out, err = import_usage(to, path, *options)
        assert complaint in err and bool(err) == bool(complaint), err
        return out

    return run
