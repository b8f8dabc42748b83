"""Which language a request is answered in."""

from collections.abc import Callable

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase
from django.utils import translation
from django.utils.cache import patch_vary_headers
from django.views.i18n import set_language

_FOR_PROGRAMS = ("/api/v1/", "/v1/", "/healthz", "/metrics")

choose_language = login_not_required(set_language)


def is_for_programs(path: str) -> bool:
    return path.startswith(_FOR_PROGRAMS)


class LanguageMiddleware:
    """Pages are in the user's language, or else the browser's. Programs always get English.

    Django's LocaleMiddleware would translate the API too, and leave the language set for the thread's next request.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if is_for_programs(request.path_info):
            return self.get_response(request)
        language = translation.get_language_from_request(request)
        with translation.override(language, deactivate=True):
            response = self.get_response(request)
        response.headers.setdefault("Content-Language", language)
        patch_vary_headers(response, ["Accept-Language", "Cookie"])
        return response
