import re
from pathlib import Path

from tests.platform.tables import blobs
from tests.shell import run_in_shell

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"


def run_manual_example(server, token, folder, sequel):
    """The lines that the manual's whole job prints, and then more code that goes on from it."""
    example = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1]
    (folder / "example.py").write_text(example.replace("http://127.0.0.1:8000", server.url) + sequel)
    (folder / "customers.csv").write_bytes(blobs())
    return run_in_shell(f"TOKEN={token} no_proxy=127.0.0.1 python example.py", folder).splitlines()
