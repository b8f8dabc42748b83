from ingest.models import Key, Project
from tests.events import event


def test_a_member_makes_no_key_and_sees_only_their_own_projects_arrivals(client, django_user_model, project, send):
    member = django_user_model.objects.create_user("ada")
    project.members.add(member)
    client.force_login(member, "django.contrib.auth.backends.ModelBackend")
    send(event("a"), to=Project.objects.create(name="payroll"))

    assert "payroll" not in client.get("/connect").text
    assert client.post("/connect", {"project": "shop"}).status_code == 403 and not Key.objects.exists()
    assert client.get("/connect/arrival?after=0").status_code == 204
    assert client.get("/connect/arrival?after=0&project=payroll").status_code == 404
    assert client.get("/connect/arrival?after=soon").status_code == 400
    send(event("b"))
    assert "See its receipt" in client.get("/connect/arrival?after=0").text
