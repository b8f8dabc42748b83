from django.urls import include, path

from dashboard.languages import choose_language
from tokenbook import health, metrics

urlpatterns = [
    path("", include("ingest.api.urls")),
    path("healthz", health.healthz, name="healthz"),
    path("metrics", metrics.metrics, name="metrics"),
    path("language", choose_language, name="language"),
    path("", include("dashboard.urls")),
]

handler400 = "dashboard.pages.errors.bad_request"
handler403 = "dashboard.pages.errors.forbidden"
handler404 = "dashboard.pages.errors.not_found"
