"""Under a flat subscription, list prices are not money spent."""

from ingest.ledger.verify import repair, verify
from ingest.models import Author, Change, Job, Project
from ingest.runtime import jobs


def switch_subscription(project: Project, on: bool, by: Author) -> bool:
    """Call it inside `writing`. Returns whether it changed anything, in which case a job settles past spend."""
    if not Project.objects.filter(pk=project.pk).exclude(subscription=on).update(subscription=on):
        return False
    Change.log(Change.Kind.STARTED_SUBSCRIPTION if on else Change.Kind.ENDED_SUBSCRIPTION, by, project)
    jobs.enqueue(Job.Kind.SETTLE_SPEND, None if isinstance(by, str) else by, project_id=project.pk)
    return True


def settle_spend(project_id: int) -> dict[str, int]:
    """Recomputes the stored requests' spend, after the project's subscription was turned on or off."""
    findings = verify(project_id)
    repair(project_id, findings)
    return {"requests_changed": len(findings.requests)}
