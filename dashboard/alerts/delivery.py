"""Gets each message to each destination at least once. A repeat carries the same id."""

import time
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse
from msgspec import convert, to_builtins

from dashboard.alerts import channels, messages
from dashboard.alerts.messages import FIRED, Message
from dashboard.api.shapes import instant
from dashboard.models import Alert, Delivery, Destination
from ingest.times import now

SECOND = 10**6
FIRST_WAIT, LONGEST_WAIT = 30 * SECOND, 3600 * SECOND
MAX_ATTEMPTS = 32  # a little over a day
ROUND_SECONDS = 20  # then the rest of the schedule has its turn


def enqueue(alert: Alert, event: str) -> None:
    if event != FIRED:
        destinations = Destination.objects.filter(deliveries__alert=alert)
        if alert.resolution != Alert.Resolution.RECOVERED:  # a program tracks every ending, but it is no news to people
            destinations = destinations.filter(kind=Destination.Kind.WEBHOOK)
    elif alert.project.generated:
        destinations = Destination.objects.filter(project=alert.project)
    else:
        destinations = Destination.objects.filter(Q(project=alert.project) | Q(project=None))
    for destination in list(destinations):
        message = to_builtins(Message(event, instant(now()), messages.shape(alert, _origin(destination))))
        Delivery.objects.create(destination=destination, alert=alert, event=event, message=message, due_at=now())


def send_due() -> None:
    """A destination that fails is left alone for the rest of the round, so it holds up no other."""
    deadline, failing = time.monotonic() + ROUND_SECONDS, set[int]()
    earlier = Delivery.objects.filter(
        alert=OuterRef("alert"), destination=OuterRef("destination"), pk__lt=OuterRef("pk"), due_at__isnull=False
    )
    due = Delivery.objects.filter(~Exists(earlier), due_at__lte=now()).select_related("destination")
    while time.monotonic() < deadline and (
        delivery := due.exclude(destination__in=failing).order_by("due_at", "pk").first()
    ):
        if _attempt(delivery):
            failing.add(delivery.destination_id)


def send_test(destination: Destination) -> str:
    """Returns why it failed, or nothing."""
    message = messages.sample(str(destination.project or "all projects"), _origin(destination) + reverse("logs"), now())
    return _send(destination, message, uuid4())


def _attempt(delivery: Delivery) -> str:
    """The retry is booked first, so a crash while sending is retried, and a second sender finds the row taken."""
    row, attempts = Delivery.objects.filter(pk=delivery.pk), delivery.attempts + 1
    retry = now() + min(FIRST_WAIT * 2**delivery.attempts, LONGEST_WAIT) if attempts < MAX_ATTEMPTS else None
    if not row.filter(attempts=delivery.attempts).update(attempts=attempts, due_at=retry):
        return ""
    if not (failure := _send(delivery.destination, convert(delivery.message, Message), delivery.message_id)):
        row.update(due_at=None, sent_at=now())
    return failure


def _send(destination: Destination, message: Message, message_id: UUID) -> str:
    failure = channels.send(destination, message, message_id)
    outcome = {"failed_at": now(), "failure": failure} if failure else {"sent_at": now()}
    Destination.objects.filter(pk=destination.pk).update(**outcome)
    return failure


def _origin(destination: Destination) -> str:
    return settings.BASE_URL or destination.origin
