"""Requests that reach a real server at the same moment."""

from concurrent.futures import ThreadPoolExecutor

from tests.platform.tables import RULES
from tests.processes import Server
from tests.visitor import Visitor


def test_recipes_that_are_saved_at_once_get_different_names(tmp_path):
    with Server(tmp_path, "web") as server, ThreadPoolExecutor(8) as pool:
        visitor = Visitor(server)
        headers = {"Authorization": f"Bearer {visitor.new_token()}"}

        def save(_):
            body = {"name": "Sizes", "recipe": RULES}
            return visitor.session.post(f"{server.url}/api/v1/recipes", json=body, headers=headers).json()["name"]

        assert len(set(pool.map(save, range(40)))) == 40
