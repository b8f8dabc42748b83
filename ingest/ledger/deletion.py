"""Deletes projects: at once for users and senders, and then their rows, a page at a time so that ingest goes on."""

from collections.abc import Callable, Iterator

from django.apps import apps
from django.db import transaction
from django.db.models import CompositePrimaryKey, Model
from django.utils import timezone
from msgspec import to_builtins

from ingest.columns import upkeep
from ingest.ledger.locks import writing
from ingest.models import Author, Change, Job, Project, Request
from ingest.runtime import jobs, sql
from ingest.runtime.engines import engine
from ingest.runtime.failures import Failure
from ingest.runtime.locks import exclusive

_PAGE = 2000


def delete_project(project: Project, by: Author) -> None:
    """Hides the project, frees its name and queues the rest. From here on, `writing` refuses it."""
    with writing(project.pk):
        Change.log(Change.Kind.DELETED_PROJECT, by, project)
        project.keys.all().delete()
        project.memberships.all().delete()
        # No name that a user gives ends in a space.
        Project.objects.filter(pk=project.pk).update(deleted=True, name=f"#{project.pk} ")
        if project.generated:
            _cancel_demo_jobs()
        jobs.enqueue(Job.Kind.DELETE_PROJECTS, None if isinstance(by, str) else by)


def _cancel_demo_jobs() -> None:
    """They name no project, so they would make a new demo."""
    Job.objects.filter(kind=Job.Kind.FILL_DEMO, finished_at=None).update(
        state=Job.State.FAILED, failures=to_builtins([Failure("project_deleted")]), finished_at=timezone.now()
    )


def finish_deletions(progress: Callable[[int, int], object] = jobs.progress) -> None:
    """Removes every row of the deleted projects. Each project's own goes last, so that a crash forgets nothing."""
    with exclusive("deletions", wait=True):
        for project in Project.with_deleted.filter(deleted=True):
            total = Request.objects.filter(project_id=project.pk).count()
            for done in _delete_requests(project.pk):
                progress(done, total)
            for model in _tables_of_projects():
                _delete_rows(model, project.pk)
            with engine().write_queue():
                project.delete()
            upkeep.remove_outdated()


def _delete_requests(project_id: int) -> Iterator[int]:
    """Yields how many have gone so far."""
    done, pks = 0, Request.objects.filter(project_id=project_id).order_by("timestamp").values_list("id")
    while page := list(pks[:_PAGE]):
        with engine().write_queue(), transaction.atomic():
            sql.delete(Request, ("id",), page)
        done += len(page)
        yield done


def _tables_of_projects() -> list[type[Model]]:
    """Every table with a project's rows, but the log, which outlives it."""
    found = [model for model in apps.get_models() if any(field.attname == "project_id" for field in model._meta.fields)]
    return [model for model in found if model is not Change]


def _delete_rows(model: type[Model], project_id: int) -> None:
    rows, key = model._base_manager.filter(project_id=project_id), model._meta.pk
    while page := list(rows.values_list("pk", flat=True)[:_PAGE]):
        with engine().write_queue(), transaction.atomic():
            if isinstance(key, CompositePrimaryKey):
                sql.delete(model, key.columns, page)
            else:
                rows.filter(pk__in=page).delete()  # with the rows that refer to them
