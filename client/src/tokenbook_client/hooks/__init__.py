"""Attaches to one client object. Nothing global is patched, and no SDK is imported."""

from typing import Any

from ..capture.tracker import Tracker
from ..safety import log
from . import bedrock, transport


def attach(client: Any, tracker: Tracker, provider: str | None) -> None:
    if transport.library_of(client):
        transport.attach(client, tracker, provider)
    elif transport.library_of(getattr(client, "_client", None)):  # OpenAI, Anthropic and SDKs built like them
        transport.attach(client._client, tracker, provider)
    elif hasattr(getattr(client, "_api_client", None), "_httpx_client"):
        _attach_google(client._api_client, tracker, provider)
    elif bedrock.is_client(client):
        bedrock.attach(client, tracker, provider)
    else:
        raise TypeError(
            f"Cannot track a {type(client).__name__}. Pass an OpenAI, Anthropic, google-genai, "
            "boto3 bedrock-runtime, httpx or httpx2 client, or use record()."
        )


def _attach_google(api: Any, tracker: Tracker, provider: str | None) -> None:
    options = api._http_options
    for client in filter(None, (api._httpx_client, api._async_httpx_client)):
        transport.attach(client, tracker, provider)
    needs_aiohttp = options.aiohttp_client or "ssl" in (options.async_client_args or {})
    if api._use_google_auth_sync() or (api._use_aiohttp() and (needs_aiohttp or not api._async_httpx_client)):
        log.warning(
            "This google-genai client is set up to bypass httpx, and such calls are not tracked. "
            "Give its HttpOptions an httpx_client and an httpx_async_client."
        )
    elif api._use_aiohttp():  # the SDK prefers aiohttp whenever it is installed
        options.httpx_async_client = api._async_httpx_client
