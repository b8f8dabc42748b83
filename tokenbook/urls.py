from django.urls import include, path

from tokenbook import health, metrics

urlpatterns = [
    path("", include("ingest.urls")),
    path("healthz", health.healthz, name="healthz"),
    path("metrics", metrics.metrics, name="metrics"),
    path("", include("dashboard.urls")),
]
