"""What the forms of several subjects share."""

from typing import Any

from django import forms

from clustering.errors import ClusteringError


class NameForm(forms.Form):
    name = forms.CharField(max_length=200)


def cleaned(form: forms.Form) -> dict[str, Any]:
    """The values of a short form. The browser checks it first, so a fault in it needs no page of its own."""
    if not form.is_valid():
        raise ClusteringError(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return form.cleaned_data
