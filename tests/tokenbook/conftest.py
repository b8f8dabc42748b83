from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections


@pytest.fixture
def elsewhere():
    """Calls a function on a database connection of its own."""

    def call(function):
        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(function)
            thread.submit(connections.close_all)
            return done.result()

    return call
