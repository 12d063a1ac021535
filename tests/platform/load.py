"""Many users on one server at once. The load test checks the outcome, and the benchmark reports the times."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.platform.tables import RULES, blobs
from tests.visitor import Visitor


def invite(server, count):
    """Users who each have a dataset and a finished run, with the addresses of their pages."""
    administrator = Visitor(server, server.command("link", "--port", server.port))
    crowd = []
    for number in range(count):
        visitor = Visitor(server, administrator.add_user(f"user{number}"))
        visitor.dataset = visitor.imported(blobs())
        run = visitor.start_run(visitor.dataset, RULES, "2-4")
        visitor.wait_until_done(run)
        visitor.pages = ["/datasets/", f"/datasets/{visitor.dataset}/", f"/recipes/for/{visitor.dataset}/", "/runs/"]
        visitor.pages += [f"/runs/{run}/{page}" for page in ("compare/", "k/3/", "k/3/clusters/1/", "exports/")]
        crowd.append(visitor)
    return crowd


@contextmanager
def browsing(crowd, pause):
    """Yields the list that each page's time goes into. A page that fails raises on leaving."""
    seconds, stop = [], threading.Event()

    def browse(position):
        visitor = crowd[position]
        stop.wait(pause * position / len(crowd))
        for page in itertools.islice(itertools.cycle(visitor.pages), position, None):
            began = time.perf_counter()
            visitor.get(page)
            seconds.append(time.perf_counter() - began)
            if stop.wait(pause):
                return

    with ThreadPoolExecutor(len(crowd)) as pool:
        browsers = [pool.submit(browse, position) for position in range(len(crowd))]
        try:
            yield seconds
        finally:
            stop.set()
    for browser in browsers:
        browser.result()


def submit_at_once(visitors):
    """One run for each entry."""
    with ThreadPoolExecutor(len(visitors)) as pool:
        return list(pool.map(lambda visitor: visitor.start_run(visitor.dataset, RULES, "2-4"), visitors))
