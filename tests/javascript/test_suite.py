"""The JavaScript client's own tests."""

import pytest

from tests.javascript.node import PACKAGE, run_node


@pytest.mark.parametrize("file", sorted(PACKAGE.glob("test/*.test.js")), ids=lambda file: file.name)
def test_javascript(file):
    done = run_node("--expose-gc", "--test", "--test-reporter=spec", file)
    assert done.returncode == 0, done.stdout + done.stderr
