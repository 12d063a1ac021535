import html
import re
import time

import pytest
from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse

from workbench.models import User
from workbench.services.accounts import first_administrator, sign_in_link

PASSWORD = "four blobs and a category"


@pytest.fixture
def administrator(db, data_dir):
    client = Client()
    client.get(link_for(first_administrator()))
    return client


def link_for(user):
    return sign_in_link(user, local_url="http://testserver")


def link_on(page):
    return html.unescape(re.search(r'data-copy="([^"]+)"', page.text)[1])


def who_follows(link):
    client = Client()
    client.get(link)
    return get_user(client)


def sign_in(username, password):
    client = Client()
    response = client.post(reverse("accounts:sign_in"), {"username": username, "password": password})
    return response, get_user(client)


def test_a_link_works_once(user):
    link = link_for(user)
    assert who_follows(link) == user
    assert who_follows(link).is_anonymous


def test_a_link_expires(user, monkeypatch):
    link = link_for(user)
    later = time.time() + 61 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert who_follows(link).is_anonymous


def test_a_spent_link_says_so(user, client):
    assert "expired or has been used" in client.get(link_for(user)[:-2], follow=True).text


def test_bad_links_lock_nobody_out(user):
    for _ in range(10):
        assert who_follows(link_for(user)[:-2]).is_anonymous
    assert who_follows(link_for(user)) == user


def test_failed_sign_ins_lock_that_account_alone(user, other_user):
    for account in (user, other_user):
        account.set_password(PASSWORD)
        account.save()
    for _ in range(5):
        sign_in("analyst", "wrong")
    response, visitor = sign_in("analyst", PASSWORD)
    assert (response.status_code, visitor.is_anonymous) == (429, True)
    assert "Too many failed sign-ins" in response.text
    assert sign_in("colleague", PASSWORD)[1] == other_user
    assert who_follows(link_for(user)) == user


def test_an_invited_user_chooses_a_password(administrator, client):
    link = link_on(administrator.post(reverse("users:list"), {"username": "newcomer"}))
    assert client.get(link).url == reverse("accounts:password")
    assert (
        "too common"
        in client.post(reverse("accounts:password"), dict.fromkeys(("new_password1", "new_password2"), "password")).text
    )
    client.post(reverse("accounts:password"), {"new_password1": PASSWORD, "new_password2": PASSWORD})
    newcomer = sign_in("newcomer", PASSWORD)[1]
    assert (newcomer.username, newcomer.is_superuser) == ("newcomer", False)


def test_changing_a_password_needs_the_old_one(user, client):
    user.set_password(PASSWORD)
    user.save()
    client.get(link_for(user))
    client.post(reverse("accounts:password"), {"new_password1": "another phrase", "new_password2": "another phrase"})
    assert sign_in("analyst", PASSWORD)[1] == user


@pytest.mark.parametrize(("username", "words"), [("ANALYST", "already an account"), ("a b", "valid username")])
def test_an_unusable_name_is_refused(administrator, user, username, words):
    assert words in administrator.post(reverse("users:list"), {"username": username}).text
    assert User.objects.count() == 2


def test_a_reset_ends_sessions_and_gives_a_new_link(administrator, user, signed_in):
    link = link_on(administrator.post(reverse("users:reset", args=[user.id])))
    assert get_user(signed_in).is_anonymous
    assert who_follows(link) == user


def test_a_disabled_user_is_signed_out_and_stays_out(administrator, user, signed_in):
    administrator.post(reverse("users:set_active", args=[user.id]), {"active": "no"})
    user.refresh_from_db()
    assert get_user(signed_in).is_anonymous
    assert who_follows(link_for(user)).is_anonymous


def test_administrators_cannot_disable_themselves(administrator):
    url = reverse("users:set_active", args=[first_administrator().id])
    assert administrator.post(url, {"active": "no"}).status_code == 404


def test_a_fragment_asked_for_after_sign_out_leads_to_the_sign_in_page(client, db):
    response = client.get(reverse("status:status"), headers={"HX-Request": "true"})
    assert response.headers["HX-Redirect"] == reverse("accounts:sign_in")
