"""Gets each message to each destination at least once. A repeat carries the same id."""

import time
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _
from msgspec import to_builtins

from dashboard.alerts import channels, messages
from dashboard.alerts.failures import SendError
from dashboard.alerts.messages import FIRED, Message
from dashboard.api.shapes import instant
from dashboard.models import Alert, Delivery, Destination
from ingest.times import now

MICROSECONDS_PER_SECOND = 10**6
FIRST_RETRY_SECONDS = 30
LONGEST_RETRY_SECONDS = 3600
MAX_ATTEMPTS = 32  # a little over a day
MAX_RUN_SECONDS = 20  # of one `send_due`, so that other scheduled tasks get their turn


def enqueue(alert: Alert, event: str) -> None:
    """Queues the alert as it is now, so that every attempt sends the same figures."""
    for destination in list(_recipients(alert, event)):
        message = {"type": event, "timestamp": instant(now()), "data": messages.facts(alert, _origin(destination))}
        Delivery.objects.create(
            destination=destination, alert=alert, event=event, message=message, details=alert.details, due_at=now()
        )


def _recipients(alert: Alert, event: str) -> QuerySet[Destination]:
    if event == FIRED:
        if alert.project.generated:
            return Destination.objects.filter(project=alert.project)
        return Destination.objects.filter(Q(project=alert.project) | Q(project=None))
    notified = Destination.objects.filter(deliveries__alert=alert)
    if alert.resolution == Alert.Resolution.RECOVERED:
        return notified
    # A program needs every resolution to track open alerts. People only need to hear of a recovery.
    return notified.filter(kind=Destination.Kind.WEBHOOK)


def send_due() -> None:
    """Sends each alert's messages in order. A destination that fails is skipped for the rest of this run."""
    deadline = time.monotonic() + MAX_RUN_SECONDS
    failing: set[int] = set()
    earlier = Delivery.objects.filter(
        alert=OuterRef("alert"), destination=OuterRef("destination"), pk__lt=OuterRef("pk"), due_at__isnull=False
    )
    due = Delivery.objects.filter(~Exists(earlier), due_at__lte=now()).select_related("destination")
    while time.monotonic() < deadline:
        delivery = due.exclude(destination__in=failing).order_by("due_at", "pk").first()
        if not delivery:
            return
        try:
            _attempt(delivery)
        except SendError:
            failing.add(delivery.destination_id)


def send_test(destination: Destination) -> None:
    """Raises `SendError` if it fails."""
    with translation.override(destination.language):
        # A webhook's `project` is a field for programs, so it is never translated.
        everything = "all projects" if destination.kind == Destination.Kind.WEBHOOK else _("all projects")
        message = messages.sample(str(destination.project or everything), _origin(destination) + reverse("logs"), now())
        _send(destination, message, uuid4())


def _attempt(delivery: Delivery) -> None:
    """Schedules the retry before it sends. So a crash while sending loses nothing, and no two workers both send."""
    row = Delivery.objects.filter(pk=delivery.pk)
    attempts = delivery.attempts + 1
    claimed = row.filter(attempts=delivery.attempts).update(attempts=attempts, due_at=_retry_time(attempts))
    if claimed:
        with translation.override(delivery.destination.language):
            _send(delivery.destination, messages.of_delivery(delivery), delivery.message_id)
        row.update(due_at=None, sent_at=now())


def _retry_time(attempts: int) -> int | None:
    if attempts >= MAX_ATTEMPTS:
        return None
    wait_seconds = min(FIRST_RETRY_SECONDS * 2 ** (attempts - 1), LONGEST_RETRY_SECONDS)
    return now() + wait_seconds * MICROSECONDS_PER_SECOND


def _send(destination: Destination, message: Message, message_id: UUID) -> None:
    row = Destination.objects.filter(pk=destination.pk)
    try:
        channels.send(destination, message, message_id)
    except SendError as error:
        row.update(failed_at=now(), last_failure=to_builtins(error.failure))
        raise
    row.update(sent_at=now())


def _origin(destination: Destination) -> str:
    return settings.BASE_URL or destination.origin
