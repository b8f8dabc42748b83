"""Tracks a google-genai client through its two httpx clients."""

import asyncio
from collections.abc import Callable
from typing import Any

from ..capture.tracker import Tracker
from ..safety import log
from . import transport


def attach(api: Any, tracker: Tracker, provider: str | None) -> None:
    options = api._http_options
    needs_aiohttp = options.aiohttp_client or "ssl" in (options.async_client_args or {}) or not api._async_httpx_client
    if api._use_google_auth_sync() or (api._use_aiohttp() and needs_aiohttp):
        log.warning(
            "This google-genai client is set up to bypass httpx, and such calls are not tracked. "
            "Give its HttpOptions an httpx_client and an httpx_async_client."
        )
    elif api._use_aiohttp():  # the SDK prefers aiohttp whenever it is installed
        _prefer_httpx(api)
    for client in filter(None, (api._httpx_client, api._async_httpx_client)):
        transport.attach(client, tracker, provider)


def _prefer_httpx(api: Any) -> None:
    client = api._http_options.httpx_async_client = api._async_httpx_client
    if not hasattr(client, "_loop_clients"):
        kind, options = type(client), api._async_httpx_client_args
        client._transport, client._mounts = _PoolPerLoop(lambda: kind(**options)), {}


class _PoolPerLoop:
    """A transport with one connection pool for each event loop.

    google-genai before version 3 shares one httpx pool, which breaks at an app's second `asyncio.run`.
    """

    def __init__(self, make_client: Callable[[], Any]) -> None:
        self._make_client = make_client
        self._clients: dict[asyncio.AbstractEventLoop, Any] = {}

    async def handle_async_request(self, request: Any) -> Any:
        loop = asyncio.get_running_loop()
        if (client := self._clients.get(loop)) is None:
            client = self._make_client()
            live = {other: pool for other, pool in self._clients.items() if not other.is_closed()}
            self._clients = live | {loop: client}
        return await client._transport_for_url(request.url).handle_async_request(request)

    async def aclose(self) -> None:
        if client := self._clients.get(asyncio.get_running_loop()):
            await client.aclose()
