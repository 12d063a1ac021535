from django.test import Client

from workbench.services.tokens import token_create


class Caller:
    """A program with a token. Each call checks the status that it expects, and returns the JSON or the bytes."""

    def __init__(self, user):
        self.secret = token_create(owner=user, name="tests")
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.secret}"})

    def get(self, path, status=200, **query):
        return self._answer(self.client.get(f"/api/v1/{path}", query), status)

    def send(self, method, path, body=None, status=200):
        response = getattr(self.client, method)(f"/api/v1/{path}", body, content_type="application/json")
        return self._answer(response, status)

    def upload(self, path, status=202, **fields):
        return self._answer(self.client.post(f"/api/v1/{path}", fields), status)

    def _answer(self, response, status):
        content = response.getvalue()
        assert response.status_code == status, content
        return content if response.streaming or not content else response.json()
