"""Hooks the classes of the HTTP libraries, so that every client is seen, whenever it was made."""

from . import aiohttp, httpx, urllib3
from .imports import ImportListener
from .patches import ClassPatch
from .watcher import Watcher

_HOOKS = [*httpx.HOOKS, aiohttp.HOOK, *urllib3.HOOKS]


class Instrumentation:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._patches: list[ClassPatch] = []
        self._listener = ImportListener({hook.module for hook in _HOOKS}, self._patch)
        self._listener.start()

    def _patch(self, module: str) -> None:
        for hook in _HOOKS:
            if hook.module != module:
                continue
            if hasattr(hook.owner(), hook.method):
                self._patches.append(ClassPatch(hook, self._watcher))
            else:
                hook.warn_of_absence()

    def undo(self) -> None:
        self._listener.stop()
        while self._patches:
            self._patches.pop().undo()
