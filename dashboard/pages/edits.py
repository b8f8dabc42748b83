"""Forms that edit something which others may change while the page is open."""

from typing import Any

from django import forms


class EditForm(forms.BaseForm):
    """Sends back what it showed, so that a stale page cannot undo a change that its user never saw."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, field in self.fields.items():
            field.show_hidden_initial = not self.is_bound or self.add_initial_prefix(name) in self.data

    @property
    def edits(self) -> dict[str, Any]:
        """The fields that the user changed. Save only these."""
        return {name: self.cleaned_data[name] for name in self.changed_data}
