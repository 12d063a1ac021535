"""What the user says about a run's results."""

import re

from django import forms
from django.http import QueryDict

from workbench.forms.common import cleaned
from workbench.models import ClusterName

MOST_NOTE_CHARACTERS = 2000
NAME_FIELD = re.compile(r"name-[0-9]{1,6}")


class ClusterNamesForm(forms.Form):
    """Has a field for each cluster that the data names, as `name-3`."""

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        longest = ClusterName._meta.get_field("name").max_length
        for key in data:
            if NAME_FIELD.fullmatch(key):
                self.fields[key] = forms.CharField(required=False, max_length=longest)

    def names(self) -> dict[int, str]:
        return {int(key.removeprefix("name-")): name for key, name in cleaned(self).items()}


class ChoiceForm(forms.Form):
    note = forms.CharField(required=False, max_length=MOST_NOTE_CHARACTERS)
