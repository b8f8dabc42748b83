"""Arguments that several commands take."""

from django.core.management.base import CommandError

from ingest.calls.event import MAX_NAME
from ingest.models import Project


def project_named(name: str, *, create: bool = False) -> Project:
    name = name.strip()
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise CommandError(f"A project's name has 1 to {MAX_NAME} printable characters.")
    if create:
        return Project.objects.get_or_create(name=name)[0]
    if project := Project.objects.filter(name=name).first():
        return project
    raise CommandError(f"There is no project {name!r}. There are: {', '.join(map(str, Project.objects.all()))}.")
