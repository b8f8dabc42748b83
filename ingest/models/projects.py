import secrets
from hashlib import sha256

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models

from ingest.calls.event import MAX_NAME


def ledger_time_zone() -> str:
    """The zone that the server last started in, whatever the environment of the command that is running."""
    return Project.objects.values_list("time_zone", flat=True).first() or settings.TIME_ZONE


class Project(models.Model):
    name = models.CharField(max_length=MAX_NAME, unique=True)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="projects", blank=True)
    subscription = models.BooleanField(default=False)  # a flat fee covers it, so list prices are not money spent
    generated = models.BooleanField(default=False, editable=False)  # the demo, whose spend is not real
    pruned = models.BooleanField(default=False, editable=False)  # so its new calls are checked against tombstones
    time_zone = models.TextField(editable=False)  # the one that its days and months are summed in
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: object, **options: object) -> None:
        self.time_zone = self.time_zone or ledger_time_zone()
        super().save(*args, **options)  # type: ignore[arg-type]

    def clean(self) -> None:
        if not self.name.isprintable():
            raise ValidationError({"name": "Use only printable characters."})


class Key(models.Model):
    """Only a hash is kept. A key is 256 random bits, so a fast hash is enough."""

    class Scope(models.TextChoices):
        INGEST = "ingest"
        READ = "read"

    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    scope = models.TextField(choices=Scope)
    name = models.CharField(max_length=MAX_NAME, blank=True)
    hint = models.TextField()  # its first characters, to tell keys apart
    digest = models.TextField(unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    @staticmethod
    def digest_of(secret: str) -> str:
        return sha256(secret.encode()).hexdigest()

    @classmethod
    def issue(cls, project: Project, scope: str, name: str = "") -> str:
        """Returns the key, which cannot be shown again."""
        secret = f"tb_{scope}_{secrets.token_hex(32)}"
        cls.objects.create(project=project, scope=scope, name=name, hint=secret[:-60], digest=cls.digest_of(secret))
        return secret
