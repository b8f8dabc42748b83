"""Django middleware that labels the LLM calls made while a request is served. Nothing else imports Django."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.http import HttpRequest

from .labels import Labels, StreamLabels, applied
from .safety import never_raises


class TokenbookMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        if iscoroutinefunction(get_response):
            markcoroutinefunction(self)

    def identify(self, request: HttpRequest) -> Labels:
        """Any of `session_id`, `thread`, `user` and `tags`. Override it to choose your own."""
        return {
            "session_id": request.headers.get("X-Session-Id"),
            "user": _user_id(request),
            "tags": {"route": request.resolver_match.route if request.resolver_match else None},
        }

    def __call__(self, request: HttpRequest) -> Any:
        if iscoroutinefunction(self):
            return self._call_async(request)
        with applied(lambda: self.identify(request)):
            response = self.get_response(request)
            if getattr(response, "is_async", False):
                _user_id(request)
            return _label_body(response)

    async def _call_async(self, request: HttpRequest) -> Any:
        with applied(lambda: self.identify(request)):
            response = await self.get_response(request)
            if getattr(response, "is_async", False):
                await sync_to_async(_user_id)(request)
            return _label_body(response)

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> None:
        if iscoroutinefunction(view):
            _user_id(request)


@never_raises
def _user_id(request: HttpRequest) -> object:
    """Loads the user on first use. Async code may not query the database, so we call this ahead of any."""
    return getattr(getattr(request, "user", None), "pk", None)


def _label_body(response: Any) -> Any:
    if response.streaming and getattr(response, "file_to_stream", None) is None:
        carry = StreamLabels().through_async if getattr(response, "is_async", False) else StreamLabels().through
        response.streaming_content = carry(response.streaming_content)
    return response
