"""A run's settings. The algorithm's fields are made from `KMeansOptions`, where each is declared once."""

import re
from typing import Any, Literal, get_args, get_origin

from django import forms
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from clustering.analysis.ks import format_ks, parse_ks
from clustering.errors import ClusteringError
from clustering.kmeans.options import KMeansOptions
from workbench.models import Run
from workbench.services.runs import RunSettings

DEFAULT_KS = "2-10"
MAX_SEED = 2**32 - 1


class KsField(forms.CharField):
    def clean(self, value: Any) -> list[int]:
        try:
            return parse_ks(super().clean(value))
        except ClusteringError as error:
            raise forms.ValidationError(str(error)) from None


class CentersField(forms.CharField):
    """One centre on each line."""

    widget = forms.Textarea({"rows": 3, "class": "mono", "placeholder": "0.5, 1.2\n3.1, -0.4"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(", ".join(map(repr, center)) for center in value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[list[float]] | None:
        lines = [re.findall(r"[^\s,\[\]]+", line) for line in re.split(r"[\n\]]", super().clean(value))]
        try:
            return [[float(number) for number in line] for line in lines if line] or None
        except ValueError:
            raise forms.ValidationError("Write one centre on each line, as numbers separated by commas.") from None


def _option_field(name: str, option: FieldInfo) -> forms.Field:
    shared: dict[str, Any] = {
        "label": option.title,
        "help_text": option.description,
        "initial": option.default,
        "required": False,
    }
    if name == "centers":
        return CentersField(**shared)
    if get_origin(option.annotation) is Literal:
        return forms.ChoiceField(choices=[(choice, choice) for choice in get_args(option.annotation)], **shared)
    if option.annotation is bool:
        # Unlike a checkbox, a list tells "off" from "not sent".
        choices = [(True, "on"), (False, "off")]
        return forms.TypedChoiceField(choices=choices, coerce=lambda text: text == "True", **shared)
    field_class = forms.IntegerField if option.annotation in (int, int | None) else forms.FloatField
    if_empty = "off" if name == "cost_tol" else option.default or "auto"
    return field_class(widget=forms.NumberInput({"placeholder": if_empty}), **shared)


class RunSettingsForm(forms.Form):
    prefix = "run"

    ks = KsField(
        label="Numbers of clusters (k)",
        initial=DEFAULT_KS,
        max_length=1000,
        widget=forms.TextInput({"class": "grow", "autocomplete": "off"}),
        help_text="Such as 5, or 3-7, or 10, 50, 200. Each k is tried.",
    )
    name = forms.CharField(
        label="Run name", required=False, max_length=200, widget=forms.TextInput({"placeholder": "Optional"})
    )
    seed = forms.IntegerField(
        initial=0, required=False, min_value=0, max_value=MAX_SEED, help_text="The same seed gives the same result."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields.update({name: _option_field(name, option) for name, option in KMeansOptions.model_fields.items()})

    def folded_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("seed", *KMeansOptions.model_fields)]

    def is_unfolded(self) -> bool:
        """An error or an unusual value is never hidden."""
        return any(
            field.errors or str(field.value()) not in (str(field.field.initial), "", "None")
            for field in self.folded_fields()
        )

    def has_option_errors(self) -> bool:
        return any(field.errors for field in self if field.name != "ks")

    def clean(self) -> None:
        given = {name: self.cleaned_data.get(name) for name in KMeansOptions.model_fields}
        try:
            self.options = KMeansOptions.model_validate({n: v for n, v in given.items() if v not in (None, "")})
        except ValidationError as error:
            for problem in error.errors():
                name = str(problem["loc"][0]) if problem["loc"] else "centers"
                self.add_error(name, problem["msg"].removeprefix("Value error, "))
            return
        centers, ks = self.options.centers, self.cleaned_data.get("ks")
        if centers and ks and ks != [len(centers)]:
            self.add_error("ks", f"With {len(centers)} starting centres, k must be {len(centers)}.")

    def run_settings(self) -> RunSettings:
        data = self.cleaned_data
        return RunSettings(ks=data["ks"], seed=data["seed"] or 0, options=self.options, name=data["name"])


def run_initial(run: Run) -> dict[str, Any]:
    """The form's values for running again with changes."""
    return {"ks": format_ks(run.ks), "seed": run.seed, **run.options}


class ExtendForm(forms.Form):
    ks = KsField(max_length=1000)


class SolutionForm(forms.Form):
    k = forms.IntegerField(min_value=1)


class SubsetForm(SolutionForm):
    mode = forms.ChoiceField(choices=[("only", "only"), ("without", "without")])
    cluster = forms.Field(widget=forms.MultipleHiddenInput)

    def clean_cluster(self) -> list[int]:
        return [forms.IntegerField().clean(number) for number in self.cleaned_data["cluster"]]


class ShareForm(forms.Form):
    username = forms.CharField(max_length=150)
