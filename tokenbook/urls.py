from django.urls import include, path

from tokenbook import health

urlpatterns = [
    path("", include("ingest.urls")),
    path("healthz", health.healthz, name="healthz"),
    path("", include("dashboard.urls")),
]
