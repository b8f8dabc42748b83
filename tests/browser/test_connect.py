"""The Connect page's snippets are run as they are copied."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.client import wire
from tests.client.loopback import Loopback

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/ingest/sources/fixtures"
CLIENT = 'pip() { :; }; tokenbook-client() { "$PYTHON" -m tokenbook_client "$@"; }\n'
SCRIPTS = {
    "curl": "{curl-event}",
    "JavaScript": "node - <<'END'\n{javascript-code}\nEND",
    "Python": "{python-install}\n\"$PYTHON\" - <<'END'\n{python-code}\nEND",
    "OpenTelemetry": "{opentelemetry-env}\n\"$PYTHON\" - <<'END'\n{opentelemetry-code}\nEND",
    "Claude Code": "{claude-code-push}",
    "Codex": "{codex-push}",
}


@pytest.mark.parametrize("route", SCRIPTS)
def test_a_new_key_and_a_snippet_lead_to_a_receipt(page, server, tmp_path, route):
    if (program := {"curl": "curl", "JavaScript": "node"}.get(route)) and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    server.manage("create_key", f"connect {route}")
    page.goto("/connect")
    page.get_by_label("Project").select_option(f"connect {route}")
    page.get_by_role("button", name="Make a key").click()
    page.get_by_role("link", name=route, exact=True).click()
    expect(page.get_by_text("Waiting for a new request")).to_be_visible()
    snippets = {code.get_attribute("id"): code.text_content() for code in page.locator("pre code").all()}

    shutil.copytree(FIXTURES / "claude", tmp_path / ".claude/projects")
    shutil.copytree(FIXTURES / "codex", tmp_path / ".codex/sessions")
    with Loopback() as mock:
        mock.will(wire.chat())
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "OPENAI_BASE_URL": mock.url, "OPENAI_API_KEY": "key"}
        env |= {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "client/src")}
        subprocess.run(["bash", "-ec", CLIENT + SCRIPTS[route].format_map(snippets)], env=env, check=True)
    page.get_by_role("link", name="See its receipt").click()
    expect(page.get_by_role("main")).to_contain_text(f"connect {route}")


def test_a_key_is_shown_once_and_reloading_makes_no_other(page):
    page.goto("/connect#litellm")
    page.get_by_role("button", name="Make a key").click()
    expect(page.locator("#litellm-config")).to_contain_text(page.locator("#key").text_content())
    expect(page.locator("#curl-event")).to_be_hidden()
    page.reload()
    expect(page.locator("#litellm-config")).to_contain_text("YOUR_INGEST_KEY")
