"""An alert as the API and webhooks show it, and the same as an email or a Slack message."""

from html import escape
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _
from msgspec import Struct

from dashboard import currency, models
from dashboard.alerts import details
from dashboard.api.shapes import instant, money
from dashboard.periods import local
from pricing.times import HOUR_US


class Alert(Struct):
    id: int
    project: str
    kind: str
    title: str
    change: str
    costing: str
    cost: str | None
    evidence_url: str
    since: str
    fired_at: str
    resolved_at: str | None
    resolution: str | None
    explain_url: str | None = None


class Message(Struct):
    type: str
    timestamp: str
    data: Alert


FIRED, RESOLVED, TEST = "alert.fired", "alert.resolved", "alert.test"


def explain_path(alert: models.Alert) -> str:
    """For a spike, the page that sets its hours against the same hours of an earlier day."""
    spike = details.from_json(alert.details)
    if not isinstance(spike, details.SpendSpike):
        return ""
    times = {"since": instant(spike.since_us), "until": instant(spike.since_us + spike.hours * HOUR_US)}
    return reverse("explain", query={"project": alert.project.name, **times})


def facts(alert: models.Alert, origin: str) -> dict[str, Any]:
    """The fields of `Alert` that are not sentences. Links start with `origin`."""
    return {
        "id": alert.pk,
        "project": alert.project.name,
        "kind": alert.kind,
        "cost": money(alert.cost),
        "evidence_url": origin + alert.evidence_path,
        "explain_url": origin + path if (path := explain_path(alert)) else None,
        "since": instant(alert.since),
        "fired_at": instant(alert.fired_at),
        "resolved_at": instant(alert.resolved_at) if alert.resolved_at else None,
        "resolution": alert.resolution or None,
    }


def _with_sentences(alert_facts: dict[str, Any], stored_details: dict[str, Any]) -> Alert:
    wording = details.from_json(stored_details)
    return Alert(title=wording.title(), change=wording.change(), costing=wording.impact(), **alert_facts)


def shape(alert: models.Alert, origin: str) -> Alert:
    return _with_sentences(facts(alert, origin), alert.details)


def of_delivery(delivery: models.Delivery) -> Message:
    """People read the chosen currency, at the rate of the day when it fired. Programs read USD, as in the API."""
    queued, shown = delivery.message, currency.DOLLAR
    if delivery.destination.kind != models.Destination.Kind.WEBHOOK:
        shown = currency.on_day(local(delivery.alert.fired_at).date())
    with currency.showing(shown):
        alert = _with_sentences(queued["data"], delivery.details)
    if shown.is_converted:
        alert.costing = _("{impact} ({exchange_rate})").format(impact=alert.costing, exchange_rate=shown.rate_text)
    return Message(queued["type"], queued["timestamp"], alert)


def sample(project: str, url: str, now_us: int) -> Message:
    timestamp = instant(now_us)
    alert = Alert(
        id=0,
        project=project,
        kind="test",
        title=_("This is a test"),
        change=_("Alerts will arrive here."),
        costing=_("Each says what changed and what it is costing."),
        cost=None,
        evidence_url=url,
        since=timestamp,
        fired_at=timestamp,
        resolved_at=None,
        resolution=None,
    )
    return Message(TEST, timestamp, alert)


def headline(message: Message) -> str:
    wording = _("Resolved: {title} ({project})") if message.type == RESOLVED else _("{title} ({project})")
    return _one_line(wording.format(title=message.data.title, project=message.data.project))


def _paragraphs(message: Message) -> list[str]:
    paragraphs = [headline(message)]
    if message.type == RESOLVED:
        paragraphs.append(_("It is back to normal. While it lasted, the alert said:"))
    return [*paragraphs, _one_line(message.data.change), _one_line(message.data.costing)]


def _links(message: Message) -> dict[str, str]:
    links = {_("Explain it"): message.data.explain_url, _("See the requests"): message.data.evidence_url}
    return {label: url for label, url in links.items() if url}


def email_body(message: Message) -> str:
    links = [_("{label}:\n{url}").format(label=label, url=url) for label, url in _links(message).items()]
    return "\n\n".join([*_paragraphs(message), *links]) + "\n"


def slack_body(message: Message) -> dict[str, Any]:
    """Names go in plain text only, so that none can mention a channel or pose as a link."""

    def plain(text: str) -> dict[str, Any]:
        return {"type": "section", "text": {"type": "plain_text", "text": _for_slack(text), "emoji": False}}

    links = [f"<{_for_slack(url, limit=2900)}|{label}>" for label, url in _links(message).items()]
    blocks = [*map(plain, _paragraphs(message))]
    blocks += [{"type": "section", "text": {"type": "mrkdwn", "text": link}} for link in links]
    return {"text": _for_slack(headline(message)), "mrkdwn": False, "unfurl_links": False, "blocks": blocks}


def _for_slack(text: str, limit: int = 3000) -> str:
    return escape(text, quote=False)[:limit]


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
