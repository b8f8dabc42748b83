"""The Connect page's recipes are run as they are copied, each with a new key, against a real server."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

from tests.client import wire
from tests.client.loopback import Loopback, Reply
from tests.ingest.sources.support import FIXTURES
from tests.ingest.sources.test_opencode import database
from tests.javascript.node import run_node
from tests.relays import page, row
from tests.server import wait_for

ROOT = Path(__file__).parents[2]
PROJECT = "ada's shop"
# In place of installing anything.
PROGRAMS = """pip() { :; }; tokenbook-client() { "$PYTHON" -m tokenbook_client "$@"; }
tokenbook() { "$PYTHON" "$MANAGE" "$@"; }
"""
# In place of the proxy, which loads its file like this.
LITELLM = """import asyncio, litellm, yaml
config = yaml.safe_load(open("config.yaml"))
litellm.callback_settings = config["callback_settings"]
vars(litellm).update(config["litellm_settings"])
async def call():
    (name,) = litellm.callbacks
    litellm.callbacks = [logger := litellm.logging_callback_manager._add_custom_callback_generic_api_str(name)]
    await litellm.acompletion("openai/gpt-4o-mini", [{"role": "user", "content": "Hello"}])
    while not logger.log_queue:
        await asyncio.sleep(0.05)
    await logger.flush_queue()
asyncio.run(call())"""
NEXT = 'export const after = (task) => process.once("beforeExit", task);'


def python(code):
    return f"\"$PYTHON\" - <<'END'\n{code}\nEND"


class Recipes(dict):
    """The page's snippets by their ids, with a new key in them."""

    def __init__(self, admin, folder):
        token = admin.cookies["csrftoken"]
        text = admin.post("/connect", data={"project": PROJECT, "csrfmiddlewaretoken": token}).text
        for name, code in re.findall(r'<code id="([\w-]+)">(.*?)</code>', text, re.S):
            self[name] = html.unescape(re.sub("</?span.*?>", "", code))
        self.admin, self.folder, self.watch = admin, folder, re.search('data-watch="(.*?)"', text)[1]
        assert admin.get(self.watch).status_code == 204

    def run(self, script, provider, **env):
        env |= {"PATH": os.environ["PATH"], "HOME": str(self.folder), "USER": "ada", "PYTHON": sys.executable}
        env |= {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "key", "PYTHONPATH": str(ROOT / "client/src")}
        env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
        script = PROGRAMS + script.replace(".venv/bin/python manage.py", "tokenbook")
        done = subprocess.run(["bash", "-ec", script], env=env, cwd=self.folder, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def receipt(self):
        """That of the key's first call, which the page links to."""
        arrival = wait_for(lambda: self.admin.get(self.watch).text, seconds=20)
        return html.unescape(self.admin.get(re.search('href="(.*?)"', arrival)[1]).text)


@pytest.fixture(scope="module")
def admin(server):
    server.manage("create_key", PROJECT)
    with httpx.Client(base_url=server.url, trust_env=False, follow_redirects=True, timeout=60) as http:
        http.get("/login")
        form = {"username": "admin", "password": server.password, "csrfmiddlewaretoken": http.cookies["csrftoken"]}
        http.post("/login", data=form)
        yield http


@pytest.fixture
def recipes(admin, tmp_path):
    return Recipes(admin, tmp_path)


@pytest.fixture
def provider():
    with Loopback() as mock:
        mock.will(wire.chat())
        yield mock


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_curl(recipes, provider):
    recipes.run(recipes["curl-event"], provider)
    assert "1,024" in recipes.receipt()


@pytest.mark.parametrize("name", ["code", "framework", "serverless", "track"])
def test_python(recipes, provider, name):
    frozen = "\nhandler({}, None)\nimport os; os._exit(0)" if name == "serverless" else ""
    recipes.run(f"{recipes['python-install']}\n{python(recipes[f'python-{name}'] + frozen)}", provider)
    assert wire.GPT in recipes.receipt()


@pytest.mark.parametrize(
    ("name", "before", "after", "shown"),
    [
        ("code", "", "", "acme"),
        ("ai-sdk", "", "", wire.GPT),
        (
            "express",
            'import express from "express"; const app = express();',
            """const web = app.listen(0, "127.0.0.1", async () => {
                 await fetch(`http://127.0.0.1:${web.address().port}/chat`, { method: "POST" });
                 web.close().closeAllConnections();
               });""",
            "/chat",
        ),
        ("next", "", 'await POST(new Request("http://127.0.0.1/api/ask"));', "/api/ask"),
        (
            "serverless",
            "let held; const waitUntil = (task) => (held = task);",
            "await held; process.reallyExit(0);",
            wire.GPT,
        ),
    ],
)
def test_javascript(recipes, provider, name, before, after, shown):
    set_up = recipes["javascript-code"].partition("await")[0] if after else ""
    env = dict(line.removeprefix("export ").split("=") for line in recipes["javascript-env"].splitlines())
    env |= {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "key"}
    code = "\n".join((set_up, before, recipes[f"javascript-{name}"], after))
    done = run_node("--import", in_place_of_next(), "--input-type=module", "--eval", code, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert shown in recipes.receipt()


def in_place_of_next():
    def module(code):
        return f"data:text/javascript,{quote(code)}"

    hook = f"""export const resolve = (name, context, next) =>
        name.startsWith("next/") ? {{ url: "{module(NEXT)}", shortCircuit: true }} : next(name, context);"""
    return module(f'import {{ register }} from "node:module"; register("{module(hook)}");')


def test_opentelemetry(recipes, provider):
    settings = "\n".join(recipes[f"opentelemetry-{name}"] for name in ("env", "labels", "install"))
    recipes.run(f"{settings}\n{python(recipes['opentelemetry-code'])}", provider)
    assert all(label in recipes.receipt() for label in ("my-relay", "search", "chat-3"))


def test_litellm(recipes, provider, tmp_path):
    (tmp_path / "config.yaml").write_text(recipes["litellm-config"])
    recipes.run(python(LITELLM), provider)
    assert "gpt" in recipes.receipt()


def test_claude_codes_settings_lead_its_recorded_export_here(recipes, server):
    env = json.loads(recipes["claude-code-settings"])["env"]
    headers = dict([env["OTEL_EXPORTER_OTLP_HEADERS"].split("=")])
    for export in (FIXTURES / "claude_logs.jsonl").read_text().splitlines():
        server.http.post(f"{env['OTEL_EXPORTER_OTLP_ENDPOINT']}/v1/logs", json=json.loads(export), headers=headers)
    assert "claude-code" in recipes.receipt()


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "opencode"])
def test_pushing_an_agents_logs(recipes, provider, tmp_path, agent):
    shutil.copytree(FIXTURES / "claude", tmp_path / ".claude/projects")
    shutil.copytree(FIXTURES / "codex", tmp_path / ".codex/sessions")
    shutil.copytree(FIXTURES / "gemini", tmp_path / ".gemini/tmp/shop")
    (data := tmp_path / ".local/share/opencode").mkdir(parents=True)
    with database(data / "opencode.db", 2):
        recipes.run(recipes[f"{agent}-push"], provider)
    assert agent in recipes.receipt()


def test_importing_files_and_a_relays_log(recipes, server, tmp_path):
    (tmp_path / "events.jsonl").write_text(recipes["files-line"])
    (tmp_path / "log.json").write_text(json.dumps(page(row(1))))
    with Loopback() as relay:
        pages = iter([page(row(2, start=int(time.time()) - 600))])
        relay.answer = lambda request: Reply(next(pages, page()) if "/api/log" in request.path else {"data": {}})
        pull = recipes["relay-pull"].replace("https://relay.example.com", relay.url)
        script = "\n".join((recipes["files-command"], recipes["relay-import"], pull))
        env = {"TOKENBOOK_DATA_DIR": str(server.data), "TOKENBOOK_ALLOW_PRIVATE_HOSTS": "127.0.0.1"}
        printed = recipes.run(script, relay, MANAGE=str(ROOT / "manage.py"), **env)
    assert printed.count(f"New requests in {PROJECT}: 1.") == 3
