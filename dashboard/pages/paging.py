from __future__ import annotations

from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest


def page_of(request: HttpRequest, items: Any, size: int) -> Page[Any]:
    """For parts/pages.html."""
    return Paginator(items, size).get_page(request.GET.get("page"))
