"""Tells the Celery workers that the database holds work. A lost wake-up only delays it until the next sweep."""

import logging
import time

from django.conf import settings
from django.utils.module_loading import import_string

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 5  # without wake-ups after one fails, so that senders do not each wait for a dead broker
_paused_until = 0.0


def wake(task: str, *args: int) -> None:
    global _paused_until
    if not settings.REDIS_URL or time.monotonic() < _paused_until:
        return
    try:
        import_string(settings.CELERY_APP).send_task(task, args, retry=False, ignore_result=True)
    except Exception as error:
        _paused_until = time.monotonic() + _PAUSE_SECONDS
        log.warning("Redis is unavailable, so work waits in the database: %s", error)
