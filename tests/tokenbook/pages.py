"""Uses the Settings pages as a browser would."""

import re
from html import unescape
from io import StringIO

from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client


def secret(reply):
    assert "no-store" in reply["Cache-Control"]
    return re.search(r'<code id="(?:secret|key)">(.*?)</code>', reply.text)[1]


def signed_in(username, password):
    client = Client()
    return client if client.post("/login", {"username": username, "password": password}).status_code == 302 else None


def filled(client, url, **edits):
    """What the page's form for `url` would send now, after these edits. `None` clears a box."""
    form = re.search(f'<form [^>]*action="{url}".*?</form>', client.get(url).text, re.S)[0]
    values = {}
    for tag in re.findall("<input [^>]*>", form):
        attributes = {name: unescape(value) for name, value in re.findall(r'(\w+)="([^"]*)"', tag)}
        if attributes["type"] != "checkbox":
            values[attributes["name"]] = attributes.get("value", "")
        elif " checked" in tag:
            values[attributes["name"]] = "on"
    return {name: value for name, value in (values | edits).items() if value is not None}


def set_member(client, action, project, user, role="reader"):
    form = {"action": action, "project": project.pk, "user": user.pk, "role": role}
    return client.post("/settings/members", form, follow=True)


def import_bill(client, project, name="bill.csv"):
    """Sends a bill of $9 for the request `a`, and agrees to its preview if there is one."""

    def send(**more):
        form = {"file": SimpleUploadedFile(name, b"id,cost\na,9"), "project": project.name, "provider": "anthropic"}
        return client.post("/billing/import", form | more)

    reply = send()
    preview = reply.context.get("preview")
    return send(agreed=preview["agreement"]) if preview else reply


def logged(client, **query):
    """The log's rows without their times, oldest first."""
    rows = re.findall(r"<tr>(.*?)</tr>", client.get("/settings/log", query).text, re.S)[1:]
    cells = [re.findall(r"<td[^>]*>(.*?)</td>", row, re.S)[1:] for row in reversed(rows)]
    return [tuple(unescape(re.sub("<[^>]*>", "", cell)) for cell in row) for row in cells]


def manage(*args):
    """Returns what the command printed, on either stream."""
    printed = StringIO()
    call_command(*args, stdout=printed, stderr=printed)
    return printed.getvalue()
