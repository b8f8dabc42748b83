"""Names the session of a call that is made inside a LangGraph run."""

import sys

from ..labels import name
from ..safety import never_raises


@never_raises
def labels_of_run() -> dict[str, str]:
    """The run's `thread_id` is the session. Each node has a prompt of its own, so each is a thread."""
    variable = getattr(sys.modules.get("langchain_core.runnables.config"), "var_child_runnable_config", None)
    config = variable and variable.get()
    if not config:
        return {}
    settings = config.get("configurable") or {}
    if settings.get("thread_id") in (None, ""):
        return {}
    steps = (settings.get("checkpoint_ns") or "").split("|")  # such as researcher:TASK_ID|model:TASK_ID
    node = "/".join(step.partition(":")[0] for step in steps)
    return {"session_id": name(settings["thread_id"])} | ({"thread": name(node)} if node else {})
