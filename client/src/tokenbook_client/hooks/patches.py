"""Puts a hook around a method, for one object or for a whole class."""

import sys
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from .changes import warn_of_change
from .watcher import Watcher


@dataclass(frozen=True)
class Hook:
    """`function(watcher, original, *args, **kwargs)` runs in place of a method. `original` is that method, bound."""

    module: str
    class_name: str
    method: str
    function: Callable[..., Any]

    def owner(self) -> Any:
        """The class, or None if its library is not loaded."""
        return getattr(sys.modules.get(self.module), self.class_name, None)

    def warn_of_absence(self) -> None:
        warn_of_change(self.module, f"{self.class_name}.{self.method} is missing")


def find_hook(target: Any, hooks: Iterable[Hook]) -> Hook | None:
    return next((hook for hook in hooks if hook.owner() in type(target).__mro__), None)


def patch_object(target: Any, hook: Hook, watcher: Watcher) -> None:
    """Patching again for the same server and key replaces the watcher, so that nothing is reported twice."""
    if not (hasattr(target, hook.method) and hasattr(target, "__dict__")):
        hook.warn_of_absence()
        return
    patch = vars(target).get(hook.method)
    if not isinstance(patch, _ObjectPatch):
        patch = vars(target)[hook.method] = _ObjectPatch(target, hook, patch)
    earlier = patch.watchers.get(watcher.tracker.destination)
    if earlier is None or earlier.tracker is not watcher.tracker or watcher.provider:
        patch.watchers = patch.watchers | {watcher.tracker.destination: watcher}


class _ObjectPatch:
    def __init__(self, target: Any, hook: Hook, replaced: Callable[..., Any] | None) -> None:
        self._target, self._hook, self._replaced = target, hook, replaced
        self.watchers: dict[Hashable, Watcher] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Looked up at each call, since the class may be patched later.
        method = self._replaced or getattr(type(self._target), self._hook.method).__get__(self._target)
        for watcher in self.watchers.values():
            method = partial(self._hook.function, watcher, method)
        return method(*args, **kwargs)


class ClassPatch:
    def __init__(self, hook: Hook, watcher: Watcher) -> None:
        self._owner, self._name = hook.owner(), hook.method
        self._original = original = getattr(self._owner, hook.method)
        self._undone = False

        @wraps(original)
        def patched(target: Any, /, *args: Any, **kwargs: Any) -> Any:
            method = original.__get__(target)
            return method(*args, **kwargs) if self._undone else hook.function(watcher, method, *args, **kwargs)

        self._patched = patched
        setattr(self._owner, hook.method, patched)

    def undo(self) -> None:
        """If another tool has since patched over ours, ours stays in its chain and does nothing."""
        self._undone = True
        if vars(self._owner).get(self._name) is self._patched:
            setattr(self._owner, self._name, self._original)
