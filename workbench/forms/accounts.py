from django import forms


class NewUserForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "off"}))
    is_administrator = forms.BooleanField(
        label="Administrator", required=False, help_text="May add, reset and disable accounts."
    )
