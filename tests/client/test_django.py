from tests.client.processes import run_python


def test_every_kind_of_view_is_labelled_under_wsgi_and_asgi(inbox, tmp_path):
    assert run_python("tests/client/django_site.py", tmp_path / "site.db", url=inbox.url).stderr == ""

    assert {event["model"]: (event["session_id"], event["user"], event["tags"]) for event in inbox.events} == {
        f"{server} {view}": (f"{server} {view}", "7", {"route": f"{view}/<chat>"})
        for server in ("wsgi", "asgi")
        for view in ("sync", "async", "stream", "async-stream")
    }
