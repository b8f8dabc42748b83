from itertools import count, permutations

import pytest

from ingest.models import Key, Project
from tests.ingest.sources.support import import_usage, rows, stored, write


@pytest.fixture
def new_project(project):
    names = count()
    return lambda: Project.objects.create(name=f"project-{next(names)}")


@pytest.fixture
def post(client, project):
    def send(path, body, kind="application/json", to=project, **headers):
        return client.post(path, body, kind, headers={"Authorization": f"Bearer {Key.issue(to, 'ingest')}"} | headers)

    return send


@pytest.fixture
def in_any_order(tmp_path, new_project):
    def run(*files):
        paths = [write(tmp_path / f"{n}.jsonl", *lines) for n, lines in enumerate(files)]
        results = []
        for order in permutations(paths):
            project = new_project()
            for _ in range(2):
                for path in order:
                    assert not import_usage(project, path)[1]
                results.append(rows(project))
        for result in results:
            assert result == results[0]
        return stored(project)

    return run
