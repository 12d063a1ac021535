from django import forms

from workbench.forms.common import NameForm


class SaveForm(NameForm):
    rules = forms.CharField()
    replace = forms.UUIDField(required=False)


class ImportForm(forms.Form):
    file = forms.FileField()


class StartForm(forms.Form):
    """What the editor opens on, if not the proposal."""

    recipe = forms.UUIDField(required=False)
    run = forms.UUIDField(required=False)


class OpenForm(forms.Form):
    dataset = forms.UUIDField()
