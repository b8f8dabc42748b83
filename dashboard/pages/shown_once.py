"""Shows a new key or password once, on a page that is safe to reload.

The form's answer is a redirect. The secret crosses it in a short-lived cookie, so the server never stores it.
"""

from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.views.decorators.cache import never_cache

from dashboard.access import View

_COOKIE = "shown_once"
_SECONDS = 300


def redirect_with_secret(request: HttpRequest, url: str, secret: str, **more: str) -> HttpResponse:
    """The page at `url` gets `secret` and `more` from `new_secret`."""
    response, path = HttpResponseRedirect(url), urlsplit(url).path
    value = signing.dumps({"secret": secret, **more}, salt=_salt(request, path))
    response.set_cookie(
        _COOKIE, value, _SECONDS, path=path, secure=settings.SESSION_COOKIE_SECURE, httponly=True, samesite="Strict"
    )
    return response


def new_secret(request: HttpRequest) -> dict[str, str]:
    """For the context of a view that `shows_secrets`. Empty unless this sign-in was just sent here with one."""
    try:
        return signing.loads(request.COOKIES.get(_COOKIE, ""), salt=_salt(request, request.path), max_age=_SECONDS)
    except signing.BadSignature:
        return {}


def shows_secrets(view: View) -> View:
    @wraps(view)
    @never_cache
    def forgetting(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        response = view(request, *args, **kwargs)
        if _COOKIE in request.COOKIES and _COOKIE not in response.cookies:
            response.delete_cookie(_COOKIE, request.path)
        return response

    return forgetting


def _salt(request: HttpRequest, path: str) -> str:
    return f"{_COOKIE} {request.session.session_key} {path}"
