"""Authentication by key."""

from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from ingest.models import Key
from ingest.runtime import sql

_FIND = f"""SELECT project_id, scope, id, first_call_id FROM {Key._meta.db_table}
    WHERE digest = %s AND revoked_at IS NULL"""


class Grant(NamedTuple):
    """What a key allows. It is the request's `auth`."""

    project_id: int
    scope: str
    key_id: int
    first_call_id: str


def bearer_secret(request: HttpRequest | Request) -> str | None:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Grant] | None:
        secret = bearer_secret(request)
        if secret is None:
            return None
        if found := sql.query(_FIND, [Key.digest_of(secret)]):
            return AnonymousUser(), Grant(*found[0])
        raise AuthenticationFailed("This key is unknown or revoked.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasIngestKey(BasePermission):
    message = "This needs an ingest key."

    def has_permission(self, request: Request, view: object) -> bool:
        return isinstance(request.auth, Grant) and request.auth.scope == Key.Scope.INGEST


class KeyScheme(OpenApiAuthenticationExtension):
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
