"""What the read routes share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest
from django.http import HttpResponse, QueryDict
from django.utils.functional import Promise
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import json
from rest_framework.exceptions import ParseError
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from dashboard.access import visible_projects
from dashboard.pages import errors
from ingest.api.base import AnyAccept
from ingest.api.keys import Grant
from ingest.api.schema import ERROR, schema_of
from ingest.models import Key

_PROJECT = OpenApiParameter("project", description="One project's name. By default, every project that you can see.")


class CanRead(BasePermission):
    message = "This needs a read key."

    def has_permission(self, request: Request, view: APIView) -> bool:
        if isinstance(request.auth, Grant):
            return request.auth.scope == Key.Scope.READ
        return request.user.is_authenticated


class ReadView(APIView):
    permission_classes = [CanRead]
    content_negotiation_class = AnyAccept

    def handle_exception(self, exc: Exception) -> Any:
        """A person who followed a link to an export gets a page, where a program gets JSON."""
        response = super().handle_exception(ParseError(str(exc)) if isinstance(exc, BadRequest) else exc)
        request, status = self.request._request, response.status_code
        if not errors.is_from_browser(request):
            return response
        if status == 401:
            return redirect_to_login(request.get_full_path())
        if status in errors.TITLES:
            return errors.explain(request, status, errors.TITLES[status], response.data["detail"])
        return response

    @property
    def project_names(self) -> dict[int, str]:
        return {project.pk: project.name for project in visible_projects(self.request)}

    def next_url(self, **changes: object) -> str:
        """This request's URL with those changes. `None` removes a parameter."""
        query = self.request.GET.copy()
        for name, value in changes.items():
            query.setlist(name, [] if value is None else [str(value)])
        return self.request.build_absolute_uri(f"?{query.urlencode()}")


def _encode_lazy_text(value: object) -> str:
    if isinstance(value, Promise):
        return str(value)
    raise NotImplementedError(f"{type(value).__name__} cannot be written as JSON")


def reply(body: object) -> HttpResponse:
    return HttpResponse(json.encode(body, enc_hook=_encode_lazy_text), "application/json")


def documented(name: str, answer: Any, *query: type[forms.Form], media: str = "application/json") -> Callable[..., Any]:
    """Describes a route from the forms that read its query and the type that it answers with.

    The route then refuses any other parameter, since a filter that was ignored would give a wrong figure.
    """
    fields = {key: field for form in query for key, field in form.base_fields.items()}
    parameters = [
        OpenApiParameter(
            key,
            int if isinstance(field, forms.IntegerField) else str,
            description=str(field.help_text),
            enum=[value for value, _ in getattr(field, "choices", ()) if value] or None,
        )
        for key, field in fields.items()
    ]
    failures = dict.fromkeys((400, 401, 403, 404), ERROR)
    responses: dict[Any, Any] = {(200, media): schema_of(answer), **failures}
    describe = extend_schema(operation_id=name, tags=["Read"], parameters=[_PROJECT, *parameters], responses=responses)

    def decorate(get: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(get)
        def strict_get(view: ReadView, request: Request, *args: Any, **kwargs: Any) -> Any:
            _refuse_others(request.GET, ["project", *fields])
            return get(view, request, *args, **kwargs)

        return describe(strict_get)

    return decorate


def _refuse_others(query: QueryDict, known: list[str]) -> None:
    for name, values in query.lists():
        field = "tag" if name.startswith("tag:") else name
        if field not in known and any(values):
            raise BadRequest(f"{name[:80]}: This route does not take it. It takes {', '.join(sorted(known))}.")
    if len(set(query.getlist("project"))) > 1:
        raise BadRequest("project: Give it only once.")
