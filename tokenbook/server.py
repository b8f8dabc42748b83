"""The web server: gunicorn, with the application loaded once and shared by its workers."""

import gc
import os
import socket
import sys
from typing import Any

from django.core.wsgi import get_wsgi_application
from django.db import connections
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from pricing import catalog


class Server(BaseApplication):
    def __init__(self, listener: socket.socket, workers: int) -> None:
        self.options = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers,
            "worker_class": "gthread",
            "threads": 4,
            "keepalive": 75,
            "timeout": 120,
            "graceful_timeout": 10,
            "limit_request_line": 8190,
            "preload_app": True,
            "control_socket_disable": True,
            "loglevel": "warning",
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        application = get_wsgi_application()
        get_resolver().reverse_dict  # noqa: B018 (imports every view before the workers fork)
        catalog.bundled()
        connections.close_all()
        gc.freeze()
        gc.set_threshold(50_000)
        # The database driver gives up the interpreter for every row, and would wait 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        return application


def default_workers() -> int:
    return min(max(os.cpu_count() or 2, 2), 4)
