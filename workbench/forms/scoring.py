from django import forms

from clustering.scoring.dialects import DEFAULT_TABLE, DIALECTS


class ScoringForm(forms.Form):
    """The choices on a model's page, apart from the data."""

    k = forms.IntegerField(required=False)
    as_of = forms.DateField(required=False)
    dialect = forms.ChoiceField(choices=DIALECTS, required=False)
    table = forms.CharField(max_length=300, required=False)

    def clean_dialect(self) -> str:
        return self.cleaned_data["dialect"] or "duckdb"

    def clean_table(self) -> str:
        return self.cleaned_data["table"] or DEFAULT_TABLE


class DatasetChoiceForm(forms.Form):
    dataset = forms.UUIDField()
