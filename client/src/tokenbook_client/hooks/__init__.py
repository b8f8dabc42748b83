"""Attaches to one client object. Nothing global is patched, and no SDK is loaded that the app has not loaded."""

from typing import Any

from ..capture.tracker import Tracker
from . import bedrock, google, transport


def attach(client: Any, tracker: Tracker, provider: str | None) -> None:
    if transport.library_of(client):
        transport.attach(client, tracker, provider)
    elif transport.library_of(getattr(client, "_client", None)):  # OpenAI, Anthropic and SDKs built like them
        transport.attach(client._client, tracker, provider)
    elif hasattr(getattr(client, "_api_client", None), "_httpx_client"):
        google.attach(client._api_client, tracker, provider)
    elif bedrock.is_client(client):
        bedrock.attach(client, tracker, provider)
    else:
        raise TypeError(
            f"Cannot track a {type(client).__name__}. Pass an OpenAI, Anthropic, google-genai, "
            "boto3 bedrock-runtime, httpx or httpx2 client, or use record()."
        )
