import re

from django.core import serializers
from django.urls import reverse

from workbench.models import ApiToken
from workbench.services.accounts import user_reset, user_set_active


def status_with(client, secret):
    return client.get(reverse("api:list_runs"), headers={"Authorization": f"Bearer {secret}"}).status_code


def test_a_token_is_shown_once_and_stored_only_as_a_hash(signed_in):
    made = signed_in.post(reverse("tokens:list"), {"name": "<b>nightly</b>"})
    secret = re.search(r"cwb_[\w-]{43}", made.text)[0]
    assert "no-store" in made["Cache-Control"]
    assert secret[:-4] not in serializers.serialize("json", ApiToken.objects.all())
    later = signed_in.get(reverse("tokens:list")).text
    assert secret not in later
    assert "&lt;b&gt;nightly" in later
    assert status_with(signed_in, secret) == 200
    assert ApiToken.objects.get().last_used_at
    assert status_with(signed_in, ApiToken.objects.get().digest) == 401


def test_a_revoked_token_stops_at_once(api, signed_in):
    api.get("runs")
    signed_in.post(reverse("tokens:revoke", args=[ApiToken.objects.get().id]))
    api.get("runs", 401)


def test_a_token_rests_while_its_account_is_disabled_and_ends_with_a_reset(api, user):
    user_set_active(user=user, is_active=False)
    api.get("runs", 401)
    user_set_active(user=user, is_active=True)
    api.get("runs")
    user_reset(user=user)
    api.get("runs", 401)


def test_a_token_opens_no_page(api):
    api.get("runs")
    assert api.client.get(reverse("tokens:list"))["Location"].startswith(reverse("accounts:sign_in"))
