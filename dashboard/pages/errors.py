from django.core.exceptions import BadRequest, DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _


def explain(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    if request.path.startswith(("/api/v1/", "/v1/")):
        return JsonResponse({"detail": detail}, status=status)
    return render(request, "error.html", {"title": title, "detail": detail}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        advice = _("Tokenbook does not know this host name. Set TOKENBOOK_BASE_URL to the address that you use.")
        return HttpResponse(advice, "text/plain", 400)
    detail = str(exception) if isinstance(exception, BadRequest) else _("The request could not be read.")
    return explain(request, 400, _("That address has a mistake"), detail)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return explain(request, 403, _("Not allowed"), str(exception) or _("Ask a member of staff for access."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = _("Nothing is at this address, or it belongs to a project that you cannot see.")
    return explain(request, 404, _("Not found"), detail)
