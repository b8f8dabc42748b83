"""A whole Django site with a signed-in user, which visits itself under WSGI and ASGI. Run by test_django.py."""

import asyncio
import sys
import warnings

import django
from django.conf import settings
from django.core.management import call_command
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from tokenbook_client import Tokenbook

book = Tokenbook()


def call(request):
    book.record({"input_tokens": 1}, model=request.headers["X-Session-Id"])
    return b"answer"


async def async_view(request, chat):
    return HttpResponse(call(request))


async def async_body(request):
    yield call(request)


VIEWS = {
    "sync": lambda request, chat: HttpResponse(call(request)),
    "async": async_view,
    "stream": lambda request, chat: StreamingHttpResponse(call(request) for _ in range(1)),
    "async-stream": lambda request, chat: StreamingHttpResponse(async_body(request)),
}
urlpatterns = [path(f"{name}/<chat>", view) for name, view in VIEWS.items()]
urlpatterns.append(path("public", lambda request: HttpResponse()))


async def visit_async(client, name):
    response = await client.get(f"/{name}/1", headers={"X-Session-Id": f"asgi {name}"})
    return b"".join([part async for part in response]) if response.streaming else response.content


def main(database):
    warnings.filterwarnings("ignore", "StreamingHttpResponse must consume")
    settings.configure(
        SECRET_KEY="test",
        ALLOWED_HOSTS=["testserver"],
        ROOT_URLCONF=__name__,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "tokenbook_client.django.TokenbookMiddleware",
        ],
    )
    django.setup()
    call_command("migrate", verbosity=0)
    from django.contrib.auth.models import User
    from django.test import AsyncClient, Client

    client, async_client = Client(), AsyncClient()
    client.force_login(User.objects.create(pk=7))
    async_client.cookies = client.cookies
    for name in VIEWS:
        assert b"".join(client.get(f"/{name}/1", headers={"X-Session-Id": f"wsgi {name}"})) == b"answer"
        assert asyncio.run(visit_async(async_client, name)) == b"answer"
    assert "Vary" not in client.get("/public"), "a page that calls no model must stay cacheable"


if __name__ == "__main__":
    main(sys.argv[1])
