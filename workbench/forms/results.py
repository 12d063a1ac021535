"""What the user says about a run's results."""

from django import forms

from workbench.models import ClusterName

MOST_NOTE_CHARACTERS = 2000


class ClusterNameForm(forms.Form):
    name = forms.CharField(required=False, max_length=ClusterName._meta.get_field("name").max_length)


class ChoiceForm(forms.Form):
    note = forms.CharField(required=False, max_length=MOST_NOTE_CHARACTERS)
