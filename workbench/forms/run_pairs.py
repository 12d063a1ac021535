from django import forms


class OtherForm(forms.Form):
    run = forms.UUIDField(required=False)
    other_k = forms.IntegerField(required=False)


class CarryForm(forms.Form):
    run = forms.UUIDField()
    other_k = forms.IntegerField()
    k = forms.IntegerField()
