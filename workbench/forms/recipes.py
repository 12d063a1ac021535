from django import forms


class NameForm(forms.Form):
    name = forms.CharField(max_length=200)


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
