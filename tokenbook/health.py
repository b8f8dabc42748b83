import logging

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from ingest.intake import inbox

log = logging.getLogger(__name__)


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        return JsonResponse({"pending": inbox.backlog().events})
    except Error as error:
        log.error("The database is unavailable: %s", error)
        return JsonResponse({"detail": "The database is unavailable."}, status=503, headers={"Retry-After": "5"})
