"""The web server: gunicorn, with the application loaded once and shared by its workers."""

import os
import socket
import struct
import sys
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from django.utils.module_loading import import_string
from gunicorn.app.base import BaseApplication

from tokenbook import background, pools, startup

READ_TIMEOUT_SECONDS = 20
WRITE_TIMEOUT_SECONDS = 300
MAX_DISCARDED_BYTES = 256 * 1024 * 1024


class Server(BaseApplication):
    def __init__(self, listener: socket.socket, workers: int) -> None:
        # Connections inherit these, so a client that stalls gives its thread back.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", READ_TIMEOUT_SECONDS, 0))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", WRITE_TIMEOUT_SECONDS, 0))
        self.options: dict[str, Any] = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers,
            "worker_class": "gthread",
            "threads": pools.SOCKET_THREADS,
            "keepalive": 75,
            "timeout": 120,
            "graceful_timeout": 10,
            "limit_request_line": 8190,
            "post_request": _discard_unread,
            "post_worker_init": lambda worker: background.start(),
            "preload_app": True,
            "control_socket_disable": True,
            "loglevel": "error",  # its warnings quote malformed requests, which may hold a key or message text
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        application = get_wsgi_application()
        get_resolver().reverse_dict  # noqa: B018 (imports every view before the workers fork)
        if settings.REDIS_URL:
            import_string(settings.CELERY_APP)
        startup.prepare_to_fork()
        # The database driver gives up the interpreter for every row, and would wait 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        return pools.in_pools(application)


def _discard_unread(worker: Any, request: Any) -> None:
    """Most senders read no answer until they have sent everything, and would take a refusal for a broken link."""
    with suppress(OSError):
        for _ in range(MAX_DISCARDED_BYTES // 65_536):
            if not request.body.read(65_536):
                break


def default_workers() -> int:
    return min(max(os.cpu_count() or 2, 2), 4)
