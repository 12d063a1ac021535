from django import forms

from clustering.scoring.dialects import DIALECTS


class ScoringForm(forms.Form):
    """The choices on a model's page, apart from the data."""

    k = forms.IntegerField(required=False)
    as_of = forms.DateField(required=False)
    dialect = forms.ChoiceField(choices=DIALECTS, required=False)
    table = forms.CharField(max_length=300, required=False)


class DatasetChoiceForm(forms.Form):
    dataset = forms.UUIDField()
