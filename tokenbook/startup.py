"""What is made ready before a command or a server runs."""

import gc
import sys
from typing import NamedTuple

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor

from dashboard import accounts
from ingest.ledger import rejudging
from ingest.models import Key, Project
from ingest.runtime.locks import exclusive
from pricing import catalog

_UNUSED_STATIC_FILES = ["redoc", "*.js.map", "swagger-ui-standalone-preset.js*"]  # most of the API viewer's package


class FirstRun(NamedTuple):
    password: str
    key: str


def migrate() -> None:
    """Brings the tables and the stored verdicts up to date. Processes that start together take turns."""
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()) and not rejudging.waiting_projects():
        return
    with exclusive("migrate", wait=True):
        call_command("migrate", verbosity=0, skip_checks=True)
        for project in rejudging.waiting_projects():
            print(f"Judging the prompt cache of {project} again, for this version...", file=sys.stderr)
            rejudging.rejudge_project(project.pk)


def collect_static_files() -> None:
    """Copies them to the data folder, compressed and named by their content. Servers that share it take turns."""
    with exclusive("collect-static", wait=True):
        call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=_UNUSED_STATIC_FILES)


def prepare_to_fork() -> None:
    """Children share the price catalog's memory, and no database connection."""
    catalog.bundled()
    connections.close_all()
    gc.freeze()


def first_run() -> FirstRun | None:
    """Creates the first user, project and key, if there is no user yet and no other host is doing so."""
    with exclusive("first-run") as held:
        if not held or User.objects.exists():
            return None
        with transaction.atomic():
            password = accounts.reset_password(User(username="admin", is_staff=True, is_superuser=True))
            project, _ = Project.objects.get_or_create(name="default")
            return FirstRun(password, Key.issue(project, Key.Scope.INGEST, "First key"))
