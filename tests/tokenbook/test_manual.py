"""What the first run prints, and what the manual shows, work as written."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.events import event
from tests.server import Server

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def shell(script, **env):
    return subprocess.check_output(["bash", "-ec", script], env=os.environ | {"no_proxy": "*"} | env, text=True)


def test_the_first_run_prints_a_working_curl_line_and_the_next_no_secret(tmp_path):
    with Server(tmp_path) as server:
        welcome = server.log.read_text()
        assert shell(re.search(r"curl .*'\n", welcome, re.S)[0]) == '{"accepted":1,"rejected":[]}'
        server.kill()
        server.start()
        assert server.log.read_text().removeprefix(welcome) == f"Tokenbook is running at {server.url}\n"


def test_the_example_event_costs_what_the_manual_works_out(server):
    ingest_key, read_key = server.keys("manual")
    example = re.search(r"```sh\n(.*?)```", (ROOT / "docs/events.md").read_text(), re.S)[1]
    shell(example.replace("http://127.0.0.1:8000", server.url), TOKENBOOK_KEY=ingest_key)
    request, worked = server.get(read_key, "requests/first"), (ROOT / "docs/counting.md").read_text()
    assert f"**${request['cost']}**" in worked
    assert f"`saved` is ${request['saved']}" in worked


def test_a_new_time_zone_takes_effect_at_the_next_start(tmp_path):
    with Server(tmp_path) as server:
        ingest_key, read_key = server.keys("shop")
        server.post(ingest_key, event("a", timestamp="2026-07-31T16:00:00Z"))
        server.kill()
        server.env["TOKENBOOK_TIME_ZONE"] = "Asia/Shanghai"
        server.start()
        assert server.get(read_key, "months/2026-08", group_by="day")["groups"][0]["key"] == "2026-08-01"
        server.manage("verify")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_setting_and_command_is_in_the_reference():
    reference = (ROOT / "docs/settings.md").read_text()
    source = "".join(path.read_text() for path in ROOT.glob("tokenbook/*.py"))
    names = {
        *re.findall(r"TOKENBOOK_\w+", source),
        *(path.stem for path in ROOT.glob("*/management/commands/[a-z]*.py")),
    }
    assert [name for name in names if f"`{name}" not in reference] == []
