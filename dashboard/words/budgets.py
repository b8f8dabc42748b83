from django.utils.translation import gettext_lazy as _

_BUDGET_NAMES = {"project": _("Project {name}"), "user": _("User {name}"), "model": _("Model {name}")}


def budget_name(dimension: str, name: str) -> str:
    if dimension.startswith("tag:"):
        return _("Tag {tag}: {value}").format(tag=dimension.removeprefix("tag:"), value=name)
    return _BUDGET_NAMES[dimension].format(name=name)
