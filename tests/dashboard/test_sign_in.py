import pytest

from ingest.models import Key

BROWSER = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
EXPORT = "/api/v1/export/requests.csv?project=shop&model=a%26b"


def sign_in(client, url):
    return client.post(url, {"username": "admin", "password": "password"})


@pytest.mark.parametrize(
    ("query", "target"),
    [("", "/"), ("?next=/logs", "/logs"), ("?next=/login", "/"), ("?next=https://example.com/", "/")],
)
def test_someone_who_is_signed_in_skips_the_form(admin_client, query, target):
    assert admin_client.get(f"/login{query}").url == target


def test_signing_out_after_the_sign_in_has_ended_is_no_dead_end(client, admin_user):
    assert sign_in(client, client.post("/logout").url).url == "/"


def test_a_browser_signs_in_and_goes_back_to_its_export(client, admin_user, project):
    refusal = client.get(EXPORT, headers=BROWSER)
    assert refusal.url.startswith("/login?next=")
    landing = sign_in(client, refusal.url)
    assert "You are signed in" in landing.text and landing["Refresh"] == f"0; url={EXPORT}"
    assert client.get(EXPORT, headers=BROWSER)["Content-Type"].startswith("text/csv")


@pytest.mark.parametrize(
    "headers", [{}, {"Accept": "*/*"}, {"Accept": "application/json"}, BROWSER | {"Authorization": "Bearer wrong"}]
)
def test_a_program_is_refused_in_json(client, project, headers):
    reply = client.get(EXPORT, headers=headers)
    assert (reply.status_code, list(reply.json())) == (401, ["detail"])


@pytest.mark.parametrize(("query", "status"), [("since=never", 400), ("project=gone", 404)])
def test_a_bad_export_is_a_page_for_a_person_and_json_for_a_program(admin_client, client, project, query, status):
    url = f"/api/v1/export/requests.csv?{query}"
    page = admin_client.get(url, headers=BROWSER)
    answer = client.get(url, headers=BROWSER | {"Authorization": f"Bearer {Key.issue(project, 'read')}"})
    assert (page.status_code, answer.status_code) == (status, status)
    assert "<h1>" in page.text and answer.json()["detail"][:20] in page.text
