"""Tells when a library is imported, so that an app does not pay to load those that it never uses."""

import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .changes import tolerating_changes


class ImportListener:
    """Calls `on_import(name)` for each of `modules` that is loaded now, and for the others as they are."""

    def __init__(self, modules: set[str], on_import: Callable[[str], None]) -> None:
        self._modules = modules
        self._on_import = on_import
        self._searching: set[tuple[int, str]] = set()

    def start(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self._modules:
            if sys.modules.get(name):
                self._imported(name)

    def stop(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def _imported(self, name: str) -> None:
        with tolerating_changes(name):
            self._on_import(name)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Lets the other finders find the module, and wraps its loader."""
        search = (threading.get_ident(), name)
        if name not in self._modules or search in self._searching:
            return None
        self._searching.add(search)
        try:
            spec = find_spec(name)
        finally:
            self._searching.discard(search)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader, lambda: self._imported(name))  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, when_loaded: Callable[[], None]) -> None:
        self._loader = loader
        self._when_loaded = when_loaded

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._when_loaded()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)
