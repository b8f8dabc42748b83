"""A library that is not as the hooks expect costs one warning, and never a call of the app's."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..safety import log

_warned: set[str] = set()


def warn_of_change(module: str, cause: str) -> None:
    library = module.partition(".")[0]
    if library in _warned:
        return
    _warned.add(library)
    version = getattr(sys.modules.get(library), "__version__", None)
    log.warning(
        "Tokenbook cannot follow %s: %s. The app is not affected, but calls made through it may not be reported. "
        "Upgrade tokenbook-client, or report them with record().",
        f"{library} {version}" if version else library,
        cause,
    )


@contextmanager
def tolerating_changes(module: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn_of_change(module, f"{type(error).__name__}: {error}")
