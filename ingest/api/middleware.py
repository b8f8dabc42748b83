"""Takes senders straight to their views."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from rest_framework.response import Response

from ingest.api.urls import urlpatterns

VIEWS = {f"/{url.pattern}": url.callback for url in urlpatterns}  # by path


class SendersMiddleware:
    """The middleware below it is for browsers, and would take longer than to record an event."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.path_info not in VIEWS:
            return self.get_response(request)
        response = VIEWS[request.path_info](request)
        if isinstance(response, Response):
            response.render()
        response["Content-Length"] = len(response.content)
        return response
