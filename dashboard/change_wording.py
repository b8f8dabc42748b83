"""How an entry of the log reads."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from dashboard import words
from dashboard.formatting import listed, number, usd
from dashboard.models import Alert
from dashboard.periods import Period, local
from ingest.models import Change, Key, Membership

Kind = Change.Kind

_MONEY = {
    Kind.IMPORTED_BILL: _("Imported the bill {name} from {provider}, for {amount}"),
    Kind.REMOVED_BILL: _("Removed the bill {name} from {provider}, for {amount}"),
    Kind.SET_BUDGET: _("Set the budget “{budget}” to {amount} a month (alerts: {thresholds})"),
    Kind.REMOVED_BUDGET: _("Removed the budget “{budget}”, of {amount} a month"),
    Kind.ACCEPTED_ALERT: _("Accepted an alert as normal: {alert_kind}"),
    Kind.STARTED_SUBSCRIPTION: _("Marked the project as covered by a flat subscription"),
    Kind.ENDED_SUBSCRIPTION: _("Marked the project as paid by usage"),
    Kind.RECORDED_INVOICE: _("Recorded an invoice of {amount} from {provider} for {month} ({projects})"),
    Kind.CORRECTED_INVOICE: _(
        "Corrected the invoice from {provider} for {month} ({projects}), from {amount_before} to {amount}"
    ),
    Kind.REMOVED_INVOICE: _("Removed the invoice of {amount} from {provider} for {month} ({projects})"),
    Kind.CLOSED_MONTH: _("Closed {month} at {amount} (doubts listed: {doubts})"),
    Kind.REOPENED_MONTH: _("Reopened {month}, which was closed at {amount}"),
}
_ACCESS = {
    Kind.MADE_KEY: _("Made the {scope} key {hint}…"),
    Kind.REVOKED_KEY: _("Revoked the {scope} key {hint}…"),
    Kind.SET_ROLE: _("Gave {username} the role {role}"),
    Kind.REMOVED_MEMBER: _("Removed {username} from the project"),
    Kind.CREATED_USER: _("Created the user {username}"),
    Kind.RENAMED_USER: _("Renamed the user {before} to {username}"),
    Kind.GRANTED_STAFF: _("Made {username} staff"),
    Kind.REVOKED_STAFF: _("Took staff rights from {username}"),
    Kind.DEACTIVATED_USER: _("Deactivated {username}"),
    Kind.REACTIVATED_USER: _("Reactivated {username}"),
    Kind.SET_PASSWORD: _("Set the password of {username}"),
    Kind.DELETED_USER: _("Deleted the user {username}"),
    Kind.ADDED_DESTINATION: _("Started sending alerts to {destination}"),
    Kind.REMOVED_DESTINATION: _("Stopped sending alerts to {destination}"),
}
_DATA = {
    Kind.RENAMED_PROJECT: _("Renamed the project {before} to {name}"),
    Kind.DELETED_PROJECT: _("Deleted the project"),
    Kind.PRUNED: _("Pruned requests from before {cutoff}: {requests} in all"),
    Kind.ERASED_LABEL: _("Erased an end user's label"),
    Kind.DISCARDED_EVENT: _("Discarded the failed event {call_id}"),
}
BY_TOPIC = {"money": _MONEY, "access": _ACCESS, "data": _DATA}
_SENTENCES = _MONEY | _ACCESS | _DATA

_SHOWN_AS: dict[str, Any] = {
    "amount": usd,
    "amount_before": usd,
    "month": Period.month_named,
    "projects": lambda names: listed(names) or _("every project"),
    "requests": number,
    "cutoff": lambda timestamp: f"{local(timestamp):%Y-%m-%d %H:%M}",
    "thresholds": lambda percents: listed(f"{percent}%" for percent in percents) or _("none"),
    "scope": lambda scope: Key.Scope(scope).label.lower(),
    "role": lambda role: Membership.Role(role).label,
    "alert_kind": lambda kind: Alert.Kind(kind).label,
}


def sentence(change: Change) -> str:
    params = {name: _SHOWN_AS.get(name, str)(value) for name, value in change.params.items()}
    if "dimension" in params:
        params["budget"] = words.budget_name(params["dimension"], params["value"] or change.project_name)
    return _SENTENCES[Kind(change.kind)].format(**params)
