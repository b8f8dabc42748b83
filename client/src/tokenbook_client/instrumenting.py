"""`instrument`, which captures every LLM call in the process."""

import threading
from typing import Any

from .book import Tokenbook
from .hooks.watcher import Watcher
from .hooks.whole_process import Instrumentation

_lock = threading.RLock()
_active: tuple[Tokenbook, Instrumentation] | None = None


def instrument(url: str | None = None, key: str | None = None, **options: Any) -> Tokenbook:
    """Reports every LLM call in this process, whenever its client was made. The arguments are those of `Tokenbook`.

    A second call returns the same book if it names the same server and key, and otherwise replaces the first.
    """
    global _active
    book = Tokenbook(url, key, **options)
    with _lock:
        if _active and _active[0]._tracker.destination == book._tracker.destination:
            return _active[0]
        uninstrument()
        _active = book, Instrumentation(Watcher(book._tracker, sees_other_traffic=True))
    return book


def uninstrument() -> None:
    """Undoes `instrument`. Calls that have begun are still reported, and so are those of tracked clients."""
    global _active
    with _lock:
        if _active:
            _active[1].undo()
        _active = None
