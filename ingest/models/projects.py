import secrets
from hashlib import sha256

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from ingest.calls.event import MAX_NAME
from ingest.models.changes import Author, Change


def ledger_time_zone() -> str:
    """The zone that the server last started in, whatever the environment of the command that is running."""
    return Project.objects.values_list("time_zone", flat=True).first() or settings.TIME_ZONE


class ProjectDeleted(Exception):
    """Ends work that was under way when its project was deleted."""

    def __str__(self) -> str:
        return "The project was deleted."


class LiveProjects(models.Manager["Project"]):
    def get_queryset(self) -> models.QuerySet["Project"]:
        return super().get_queryset().filter(deleted=False)


class Project(models.Model):
    name = models.CharField(max_length=MAX_NAME, unique=True)
    members = models.ManyToManyField(User, through="Membership", related_name="projects", blank=True)
    subscription = models.BooleanField(default=False)  # a flat fee covers it, so list prices are not money spent
    generated = models.BooleanField(default=False, editable=False)  # the demo, whose spend is not real
    pruned = models.BooleanField(default=False, editable=False)  # so its new calls are checked against tombstones
    # Of all its reports, or `mixed`; see `ingest.ledger.identity.moments`.
    source = models.TextField(default="", editable=False)
    time_zone = models.TextField(editable=False)  # the one that its days and months are summed in
    erased = models.BooleanField(default=False, editable=False)  # so its new reports are checked against erasures
    deleted = models.BooleanField(default=False, editable=False)  # it is hidden, and its rows are being removed
    created_at = models.DateTimeField(auto_now_add=True)

    objects = LiveProjects()
    with_deleted = models.Manager["Project"]()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: object, **options: object) -> None:
        self.time_zone = self.time_zone or ledger_time_zone()
        super().save(*args, **options)  # type: ignore[arg-type]


class Membership(models.Model):
    class Role(models.TextChoices):
        READER = "reader", _("Reader")
        EDITOR = "editor", _("Editor")  # also imports and removes bills

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.TextField(choices=Role, default=Role.READER)

    class Meta:
        db_table = "ingest_project_members"
        unique_together = [("project", "user")]


class Key(models.Model):
    """Only a hash is kept. A key is 256 random bits, so a fast hash is enough."""

    class Scope(models.TextChoices):
        INGEST = "ingest", pgettext_lazy("key", "Ingest")
        READ = "read", pgettext_lazy("key", "Read")

    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    scope = models.TextField(choices=Scope)
    name = models.CharField(max_length=MAX_NAME, blank=True)
    # The member who made it for their own use, with whose access it ends. Staff's keys belong to the project.
    owner = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="keys")
    hint = models.TextField()  # its first characters, to tell keys apart
    digest = models.TextField(unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    first_call_id = models.TextField(default="", editable=False)  # of the first call that was sent with it

    @staticmethod
    def digest_of(secret: str) -> str:
        return sha256(secret.encode()).hexdigest()

    @classmethod
    @transaction.atomic
    def issue(cls, project: Project, scope: str, name: str = "", *, by: Author = "") -> str:
        """Returns the key, which cannot be shown again."""
        secret = f"tb_{scope}_{secrets.token_hex(32)}"
        key = cls(project=project, scope=scope, name=name, hint=secret[:-60], digest=cls.digest_of(secret))
        if isinstance(by, User) and not by.is_staff:
            key.owner = by
        key.save()
        Change.log(Change.Kind.MADE_KEY, by, project, hint=key.hint, scope=scope)
        return secret

    @transaction.atomic
    def revoke(self, by: Author) -> None:
        if Key.objects.filter(pk=self.pk, revoked_at=None).update(revoked_at=timezone.now()):
            Change.log(Change.Kind.REVOKED_KEY, by, self.project, hint=self.hint, scope=self.scope)


class Erasure(models.Model):
    """The hash of an erased label, so that a late or repeated report of an earlier call cannot bring it back."""

    pk = models.CompositePrimaryKey("project_id", "label")
    project_id = models.BigIntegerField()
    label = models.BigIntegerField()  # see `ingest.ledger.labels`
    erased_at = models.BigIntegerField()  # microseconds since 1970
