import pytest
from django.contrib.auth.models import User
from django.test import Client

from dashboard.explore import saved
from dashboard.models import SavedView
from ingest.models import Membership, Project
from tests.tokenbook.pages import manage


@pytest.fixture
def member(project):
    def signed_in(name, role="reader", of=project):
        user = User.objects.create(username=name)
        Membership.objects.create(user=user, project=of, role=role)
        client = Client()
        client.force_login(user)
        return client

    return signed_in


def save(client, name, query="", **form):
    return client.post(f"/explore/views?{query}", {"name": name, **form}, follow=True)


def seen_by(client):
    return {view.name: view.path for view, _ in client.get("/explore").context["saved_views"]}


def delete(client, name):
    return client.post(f"/explore/views/{SavedView.objects.get(name=name).pk}/delete").status_code


def test_a_view_opens_as_it_was_saved_under_its_projects_new_name(admin_client, project):
    query = "project=shop&days=7&tag=env:prod&group_by=tag:a&group_by=user&measure=lost&compare=true&offset=50"
    save(admin_client, "Weekly", "days=90&project=shop")
    assert "now opens this view" in save(admin_client, " Weekly ", query).text
    Project.objects.update(name="store")
    view = admin_client.get(seen_by(admin_client)["Weekly"]).context["view"]
    assert (view.project, view.group_by, view.measure.name, view.compare) == ("store", ["tag:a", "user"], "lost", True)
    assert (view.filters.query, view.offset) == ({"days": ["7"], "tag:env": ["prod"]}, 0)


def test_who_sees_and_deletes_a_view(member, admin_client):
    reader, editor = member("reader"), member("editor", "editor")
    outsider = member("outsider", "editor", Project.objects.create(name="lab"))
    save(reader, "mine")
    save(editor, "ours", shared="on")
    assert save(reader, "refused", shared="on").status_code == 403
    assert save(outsider, "refused", "project=shop").status_code == 404
    assert save(admin_client, "of which project?", shared="on").status_code == 400
    seen = [list(seen_by(client)) for client in (reader, editor, admin_client, outsider)]
    assert seen == [["mine", "ours"], ["ours"], ["ours"], []]
    assert {delete(reader, "ours"), delete(outsider, "ours"), delete(admin_client, "mine")} == {404}
    assert delete(reader, "mine") == delete(editor, "ours") == 302 and not SavedView.objects.exists()


def test_a_view_goes_with_its_owner_or_its_project(member, admin_client):
    editor = member("editor", "editor")
    save(editor, "mine")
    save(editor, "ours", shared="on")
    manage("delete_user", "editor", "--yes")
    assert [view.name for view in SavedView.objects.all()] == ["ours"]
    manage("delete_project", "shop", "--yes")
    assert not SavedView.objects.exists()


def test_erasing_an_end_user_leaves_no_view_that_names_them(admin_client, project):
    Project.objects.create(name="lab")
    save(admin_client, "a", "user=bo&user=ada")
    save(admin_client, "b", "project=shop&tag=customer:+ada", shared="on")
    save(admin_client, "Why ada, in Canada?", "group_by=user")
    save(admin_client, "Another project's", "project=lab&user=ada")
    printed = manage("erase_end_user", "ada", "--project", "shop", "--tag", "customer", "--yes")
    assert "saved views (3)" in printed
    assert list(seen_by(admin_client)) == ["Another project's", "Why (erased), in Canada?"]


def test_a_bad_name_or_one_view_too_many_is_refused(admin_client, project, monkeypatch):
    monkeypatch.setattr(saved, "MOST_VIEWS", 1)
    assert "a name of up to 80" in save(admin_client, " ").text
    assert save(admin_client, "broken", "since=soon").status_code == 400
    save(admin_client, "<b>one</b>")
    reply = save(admin_client, "two")
    assert "Delete one first" in reply.text and "<b>one" not in reply.text and len(seen_by(admin_client)) == 1
