"""A google-genai client makes its async HTTP clients later, one for each event loop. These hooks track each of them."""

import sys
from collections.abc import Awaitable, Callable
from typing import Any

from . import aiohttp, httpx
from .changes import warn_of_change
from .patches import Hook, find_hook, patch_object
from .watcher import Watcher


def attach(part: Any, watcher: Watcher) -> None:
    """`part` is any object of google-genai's that was found inside a tracked client."""
    kind = type(part)
    if kind.__name__ == "BaseApiClient":
        if "aiohttp" in sys.modules:
            patch_object(part, _AIOHTTP_SESSION, watcher)
        if getattr(part, "_use_google_auth_sync", bool)():
            warn_of_change("google.genai", "with automatic mutual TLS, only instrument() sees its calls")
        return
    hook = find_hook(part, httpx.HOOKS)
    if hook and kind.send is not hook.owner().send:  # it hands each request to another client
        patch_object(part, _HTTPX_CLIENT, watcher)


def _client_for_running_loop(watcher: Watcher, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return _tracked(original(*args, **kwargs), httpx.HOOKS, watcher)


async def _aiohttp_session(watcher: Watcher, original: Callable[..., Awaitable[Any]], *args: Any, **kwargs: Any) -> Any:
    return _tracked(await original(*args, **kwargs), [aiohttp.HOOK], watcher)


def _tracked(client: Any, hooks: list[Hook], watcher: Watcher) -> Any:
    if hook := find_hook(client, hooks):
        patch_object(client, hook, watcher)
    else:
        warn_of_change("google.genai", f"it sends through a {type(client).__name__}, which only instrument() may see")
    return client


_HTTPX_CLIENT = Hook("google.genai", "AsyncHttpxClient", "_client_for_running_loop", _client_for_running_loop)
_AIOHTTP_SESSION = Hook("google.genai", "BaseApiClient", "_get_aiohttp_session", _aiohttp_session)
