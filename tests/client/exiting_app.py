"""An app that makes a call for each web request or task, and never flushes. The tests run it under real servers."""

import os

import httpx2

import tokenbook_client
from tokenbook_client.delivery import sender

sender.INTERVAL = 600  # so that an event goes only because the process ends
ASK = {"url": f"{os.environ['PROVIDER']}/v1/chat/completions", "json": {"model": "m"}, "timeout": 60}
book = tokenbook_client.instrument()


def call(*_):
    with httpx2.Client(verify=False) as client:
        client.post(**ASK)


def wsgi(environ, start_response):
    call()
    start_response("200 OK", [])
    return [b"done"]


async def asgi(scope, receive, send):
    if scope["type"] == "http":
        async with httpx2.AsyncClient(verify=False) as client:
            await client.post(**ASK)
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"done"})


if broker := os.environ.get("BROKER_FOLDER"):
    from celery import Celery

    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), broker)
    celery = Celery(broker="filesystem://", broker_transport_options=folders | {"polling_interval": 0.05})
    task = celery.task(call, name="call")
