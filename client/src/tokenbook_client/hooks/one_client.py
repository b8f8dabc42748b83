"""Tracks one object, by finding the HTTP clients inside it."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from . import aiohttp, google, httpx, urllib3
from .changes import tolerating_changes, warn_of_change
from .patches import find_hook, patch_object
from .watcher import Watcher

_HOOKS = [*httpx.HOOKS, aiohttp.HOOK, *urllib3.HOOKS]
# The attributes that are searched, such as ChatOpenAI's `root_client` and then that object's `_client`. No SDK's exact
# names are relied on. `bound` is the model behind LangChain's `bind_tools`.
_LEADS_TO_CLIENT = re.compile(r".*(client|session|endpoint|provider)|bound")
_MAX_DEPTH = 5
_SUPPORTED = ("openai", "anthropic", "google.genai", "botocore", "langchain")


def attach(client: Any, watcher: Watcher) -> None:
    module = _module_of(client)
    found = False
    with tolerating_changes(module):
        for part in _parts(client, _MAX_DEPTH):
            if type(part).__module__.startswith("google.genai"):
                google.attach(part, watcher)
            if hook := find_hook(part, _HOOKS):
                patch_object(part, hook, watcher)
                found = True
    if found:
        return
    if not module.startswith(_SUPPORTED):
        raise TypeError(
            f"Cannot track a {type(client).__name__}. Pass an OpenAI, Anthropic, google-genai, boto3, httpx or httpx2 "
            "client or a LangChain chat model, or use instrument() to capture every call."
        )
    warn_of_change(module, f"no HTTP client was found in a {type(client).__name__}; instrument() may still see it")


def _module_of(client: Any) -> str:
    """That of the SDK, also for an app's own subclass."""
    modules = [kind.__module__ for kind in type(client).__mro__]
    return next((module for module in modules if module.startswith(_SUPPORTED)), modules[0])


def _parts(holder: Any, depth: int) -> Iterator[Any]:
    yield holder
    if depth == 0 or find_hook(holder, _HOOKS):
        return
    made_on_first_use = [
        name for kind in type(holder).__mro__ for name, item in vars(kind).items() if isinstance(item, cached_property)
    ]
    for name in {*getattr(holder, "__dict__", ()), *made_on_first_use}:
        if _LEADS_TO_CLIENT.fullmatch(name):
            yield from _parts(getattr(holder, name), depth - 1)
