from itertools import count

import pytest

from ingest.models import Key, Project


@pytest.fixture
def new_project(project):
    names = count()
    return lambda: Project.objects.create(name=f"project-{next(names)}")


@pytest.fixture
def post(client, project):
    def send(path, body, kind="application/json", to=project, **headers):
        return client.post(path, body, kind, headers={"Authorization": f"Bearer {Key.issue(to, 'ingest')}"} | headers)

    return send
