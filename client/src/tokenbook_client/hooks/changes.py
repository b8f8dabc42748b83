"""A library that is not as the hooks expect costs one warning, and never a call of the app's."""

import sys
from collections.abc import Callable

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


class tolerating_changes:
    """Turns an exception in the block into the warning. It is a class since `contextmanager` is slow for every call."""

    def __init__(self, module: str, on_failure: Callable[[], None] | None = None) -> None:
        self._module, self._on_failure = module, on_failure

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if not isinstance(error, Exception):
            return False
        warn_of_change(self._module, f"{type(error).__name__}: {error}")
        if self._on_failure:
            self._on_failure()
        return True
