"""An alert as the API and webhooks show it, and the same as an email or a Slack message."""

from html import escape
from typing import Any

from msgspec import Struct

from dashboard import models
from dashboard.api.shapes import instant, money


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


class Message(Struct):
    type: str
    timestamp: str
    data: Alert


FIRED, RESOLVED, TEST = "alert.fired", "alert.resolved", "alert.test"


def shape(alert: models.Alert, origin: str) -> Alert:
    return Alert(
        id=alert.pk,
        project=alert.project.name,
        kind=alert.kind,
        title=alert.title,
        change=alert.change,
        costing=alert.costing,
        cost=money(alert.cost),
        evidence_url=origin + alert.evidence_path,
        since=instant(alert.since),
        fired_at=instant(alert.fired_at),
        resolved_at=instant(alert.resolved_at) if alert.resolved_at else None,
        resolution=alert.resolution or None,
    )


def sample(project: str, url: str, moment: int) -> Message:
    words = "This is a test", "Alerts will arrive here.", "Each says what changed and what it is costing."
    at = instant(moment)
    return Message(TEST, at, Alert(0, project, "test", *words, None, url, at, at, None, None))


def headline(message: Message) -> str:
    return _one_line(f"{'Resolved: ' * (message.type == RESOLVED)}{message.data.title} ({message.data.project})")


def _paragraphs(message: Message) -> list[str]:
    opening = ["It is back to normal. While it lasted, the alert said:"] * (message.type == RESOLVED)
    return [*opening, _one_line(message.data.change), _one_line(message.data.costing)]


def email_body(message: Message) -> str:
    return "\n\n".join([headline(message), *_paragraphs(message), f"See the requests:\n{message.data.evidence_url}\n"])


def slack_body(message: Message) -> dict[str, Any]:
    """Names go in plain text only, so that none can mention a channel or pose as a link."""

    def plain(text: str) -> dict[str, Any]:
        return {"type": "section", "text": {"type": "plain_text", "text": _for_slack(text), "emoji": False}}

    link = {"type": "mrkdwn", "text": f"<{_for_slack(message.data.evidence_url, 2900)}|See the requests>"}
    blocks = [*map(plain, [headline(message), *_paragraphs(message)]), {"type": "section", "text": link}]
    return {"text": _for_slack(headline(message)), "mrkdwn": False, "unfurl_links": False, "blocks": blocks}


def _for_slack(text: str, limit: int = 3000) -> str:
    return escape(text, quote=False)[:limit]


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
