"""How a job reads on a page."""

from django.utils.translation import gettext as _
from msgspec import convert

from dashboard.periods import Period
from ingest.models import Job, Project
from ingest.runtime.failures import Failure


def title(job: Job) -> str:
    match job.kind:
        case Job.Kind.MATCH_BILL:
            return _("Match a bill")
        case Job.Kind.REMOVE_BILL:
            return _("Remove a bill")
        case Job.Kind.REPRICE:
            return _reprice_title(job.arguments["month"], dry_run=job.arguments["dry_run"])
        case Job.Kind.UPDATE_CATALOG:
            return _("Update the catalog")
        case Job.Kind.SETTLE_SPEND:
            if project := Project.objects.filter(pk=job.arguments["project_id"]).first():
                return _("Settle the spend of {project}").format(project=project)
            return _("Settle the spend of a deleted project")
        case Job.Kind.APPLY_UNIT_COSTS:
            return _("Apply unit costs to stored requests")
        case Job.Kind.RETRY_FAILED_EVENTS:
            return _("Retry the failed events")
        case Job.Kind.FILL_DEMO:
            return _("Fill the demo project")
        case Job.Kind.DELETE_PROJECTS:
            return _("Remove the data of a deleted project")
    return job.kind


def error(job: Job) -> str:
    """Empty unless the job failed."""
    return " ".join(str(failure) for failure in convert(job.failures, list[Failure]))


def _reprice_title(month: str, *, dry_run: bool) -> str:
    if not month:
        return _("Preview repricing all months") if dry_run else _("Reprice all months")
    wording = _("Preview repricing {month}") if dry_run else _("Reprice {month}")
    return wording.format(month=Period.month_named(month))
