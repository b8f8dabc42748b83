from django.core.exceptions import BadRequest, DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from dashboard.languages import is_for_programs
from dashboard.words.word import Text

TITLES = {400: _("That address has a mistake"), 403: _("Not allowed"), 404: _("Not found")}


def is_from_browser(request: HttpRequest) -> bool:
    """Whether a person opened this address, as a link to an export does. Scripts ask for no HTML, or send a key."""
    asks_for_page = "text/html" in request.headers.get("Accept", "")
    return request.method == "GET" and asks_for_page and "Authorization" not in request.headers


def explain(request: HttpRequest, status: int, title: Text, detail: Text) -> HttpResponse:
    if is_for_programs(request.path_info) and not is_from_browser(request):
        return JsonResponse({"detail": detail}, status=status)
    with translation.override(translation.get_language_from_request(request)):  # the API's routes have none set
        return render(request, "error.html", {"title": title, "detail": detail}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        advice = _("Tokenbook does not know this host name. Set TOKENBOOK_BASE_URL to the address that you use.")
        return HttpResponse(advice, "text/plain; charset=utf-8", 400)
    detail = str(exception) if isinstance(exception, BadRequest) else _("The request could not be read.")
    return explain(request, 400, TITLES[400], detail)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return explain(request, 403, TITLES[403], str(exception) or _("Ask a member of staff for access."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = _("Nothing is at this address, or it belongs to a project that you cannot see.")
    return explain(request, 404, TITLES[404], detail)
