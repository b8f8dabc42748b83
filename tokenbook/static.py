"""Static files, compressed and kept by browsers, with no build step."""

import gzip
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import HttpRequest, HttpResponse
from whitenoise.middleware import WhiteNoiseMiddleware


class VersionedStorage(StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(name) + _version(name)


@cache
def _version(name: str) -> str:
    path = finders.find(name)
    return f"?v={crc32(Path(path).read_bytes()):x}" if path and Path(path).is_file() else ""


class StaticFiles(WhiteNoiseMiddleware):
    @staticmethod
    def serve(static_file: Any, request: HttpRequest) -> Any:
        response = WhiteNoiseMiddleware.serve(static_file, request)
        file = response.file_to_stream
        if file and response.status_code == 200 and "gzip" in request.headers.get("Accept-Encoding", ""):
            file.close()
            response = HttpResponse(body := _compressed(file.name), headers=dict(response.headers))
            response["Content-Encoding"], response["Content-Length"] = "gzip", len(body)
        response["Vary"] = "Accept-Encoding"
        if "v" in request.GET:
            response["Cache-Control"] = "public, max-age=31536000, immutable"
        return response


@cache
def _compressed(path: str) -> bytes:
    return gzip.compress(Path(path).read_bytes(), 6)
