"""`tokenbook COMMAND`, which in a checkout is `python manage.py COMMAND`."""

import gc
import os
import sys
from concurrent.futures import BrokenExecutor

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands
from django.db import DatabaseError, OperationalError

_OUR_APPS = ("tokenbook", "dashboard", "ingest", "pricing")


def main() -> None:
    # Imports and batches make many objects and no cycles. By default, a seventh of their time would go on collecting.
    gc.set_threshold(50_000)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tokenbook.settings")
    try:
        django.setup()
        run(sys.argv[1:])
    except ImproperlyConfigured as error:
        sys.exit(f"Tokenbook is not set up correctly: {error}")


def run(arguments: list[str]) -> None:
    # These need Django to be set up.
    from ingest.columns.stores import Unavailable
    from ingest.models import ProjectDeleted
    from ingest.runtime.engines import engine
    from tokenbook.startup import migrate

    try:
        if _needs_database(arguments):
            engine().mark_in_use()
            migrate()
            # Django's checks are of the code, which the tests check. They would double the time to start.
            arguments.insert(1, "--skip-checks")
        gc.freeze()
        execute_from_command_line([sys.argv[0], *arguments])
    except (ProjectDeleted, Unavailable) as error:
        sys.exit(str(error))
    except BrokenExecutor:
        sys.exit("One of the command's processes was killed, perhaps for want of memory. It is safe to run it again.")
    except DatabaseError as error:
        if engine().is_damaged(error):
            sys.exit(f"The store is damaged: {error}. Replace it from a backup, with `restore FILE --replace`.")
        if isinstance(error, OperationalError):
            sys.exit(f"The database is unavailable: {error}")
        raise


def _needs_database(arguments: list[str]) -> bool:
    """Tokenbook's own commands do, unless they are only asked for help. `restore` must work on a damaged one."""
    if not arguments or arguments[0] == "restore" or "-h" in arguments or "--help" in arguments:
        return False
    return get_commands().get(arguments[0]) in _OUR_APPS
