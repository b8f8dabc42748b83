from django.urls import path

from ingest.api.agent_logs import AgentLogsView
from ingest.api.events import EventsView
from ingest.api.litellm import LiteLLMView
from ingest.api.otlp import LogsView, TracesView

urlpatterns = [
    path("api/v1/events", EventsView.as_view(), name="events"),
    path("api/v1/agent-logs", AgentLogsView.as_view(), name="agent-logs"),
    path("api/v1/litellm", LiteLLMView.as_view(), name="litellm"),
    path("v1/traces", TracesView.as_view(), name="otlp-traces"),
    path("v1/logs", LogsView.as_view(), name="otlp-logs"),
]
