"""Forms that edit something which others may change while the page is open."""

from typing import Any

from django import forms


class EditForm(forms.BaseForm):
    """Sends back what it showed, so that a stale page cannot undo a change that its user never saw."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for field in self.fields.values():
            field.show_hidden_initial = True

    @property
    def edits(self) -> dict[str, Any]:
        """The fields that the user changed. Save only these."""
        return {name: self.cleaned_data[name] for name in self.changed_data}
