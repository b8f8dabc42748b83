from contextlib import contextmanager

from django.db import connection


@contextmanager
def statements_run():
    """Each statement's text and parameters. Django's own log of queries lacks those of `ingest.runtime.sql`."""
    statements = []

    def note(execute, text, params, many, context):
        statements.append((text, params))
        return execute(text, params, many, context)

    with connection.execute_wrapper(note):
        yield statements
