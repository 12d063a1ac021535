"""The engine beside faiss, SuperKMeans, scikit-learn and MLlib: `python -m benchmarks.kmeans [SECTION...]`."""

import argparse
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import peers
from benchmarks.arrays import distinct_start, load
from benchmarks.harness import begin, duration, show, timed, timed_fairly
from benchmarks.paper import paper, switches
from clustering.engines.local import LocalEngine
from clustering.kmeans.arranging import array_blocks
from clustering.kmeans.fitter import Fitter

RACE_HEADER = ["Data", "k", "Library", "Time", "Time over ours", "SSE"]


def race(name: str, k: int, contenders: dict[str, Callable[[], np.ndarray]]) -> list[list[object]]:
    """The first contender is ours."""
    results = {library: timed_fairly(work) for library, work in contenders.items()}
    ours = next(iter(results.values()))[0]
    return [
        [name, k, library, duration(seconds), f"{seconds / ours:.2f}×", f"{peers.sse(load(name), centers):.5g}"]
        for library, (seconds, centers) in results.items()
    ]


def iterations() -> None:
    rows = []
    for name, k in [("music", 3000), ("KDD", 3000), ("Fashion-MNIST", 1000), ("noise", 1000), ("tiny", 5)]:
        X = load(name)
        methods = {
            "ours": peers.ours_from,
            "faiss": peers.faiss_from,
            "SuperKMeans": peers.superkmeans_like,
            "scikit-learn": peers.scikit_learn_from,
        }
        start = distinct_start(X, k)
        rows += race(name, k, {library: partial(method, X, start) for library, method in methods.items()})
    show(f"{peers.ITERATIONS} iterations from the same start", RACE_HEADER, rows)


def fits() -> None:
    rows = []
    cases = [("KDD", 1500), ("KDD", 3000), ("Fashion-MNIST", 10), ("Fashion-MNIST", 1000), ("music", 3000), ("tiny", 5)]
    for name, k in cases:
        X = load(name)
        contenders = {"ours": partial(peers.ours_default, X, k), "faiss": partial(peers.faiss_default, X, k)}
        if name == "music":
            contenders["ours, cut short"] = partial(peers.ours_default, X, k, refine=False, max_iter=1)
        else:
            contenders["scikit-learn"] = partial(peers.scikit_learn_default, X, k)
        if name == "tiny":
            contenders["scikit-learn, n_init=10"] = partial(peers.scikit_learn_default, X, k, n_init=10)
        rows += race(name, k, contenders)
    show("A whole fit with defaults", RACE_HEADER, rows)


def slow() -> None:
    """About ten minutes, so it runs only when named."""
    methods = {"ours": peers.ours_default, "scikit-learn": peers.scikit_learn_default}
    contenders = {library: partial(method, load("music"), 3000) for library, method in methods.items()}
    show("A whole fit with defaults", RACE_HEADER, race("music", 3000, contenders))


def sweep() -> None:
    X, ks = load("music"), range(2, 13)

    def ours() -> list[np.ndarray]:
        with LocalEngine() as engine:
            return [fit.centers for fit in Fitter(engine, array_blocks(X, None)).fit_each(ks)]

    our_time, our_centers = timed_fairly(ours)
    their_time, their_centers = timed(lambda: [peers.scikit_learn_default(X, k) for k in ks])
    worst = max(peers.sse(X, a) / peers.sse(X, b) for a, b in zip(our_centers, their_centers, strict=True))
    row = [duration(our_time), duration(their_time), f"{their_time / our_time:.2f}×", f"{worst:.7f}"]
    show("Music, k = 2 to 12", ["Ours", "A scikit-learn loop", "Time over ours", "Worst SSE over theirs"], [row])


def spark() -> None:
    from benchmarks.mllib import beside_mllib

    beside_mllib("KDD", load("KDD"), [1500])


def _resident(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _peak_of_fit(path: Path, k: int) -> tuple[float, int]:
    """In a new process: the seconds, and the peak above the loaded libraries and kernels."""
    peers.ours_default(load("birch1")[::5], 60)
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before, X = _resident("VmRSS"), np.load(path)
    return timed(partial(peers.ours_default, X, k))[0], _resident("VmHWM") - before


def memory() -> None:
    rows = []
    for name, k in [("music", 10_000), ("KDD", 10_000), ("Fashion-MNIST", 1000), ("Fashion-MNIST", 10_000)]:
        X = load(name)
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            np.save(Path(folder, "X.npy"), X)
            seconds, peak = process.submit(_peak_of_fit, Path(folder, "X.npy"), k).result()
        sizes = [X.nbytes, peak, 3 * X.nbytes + 500e6]
        rows.append([name, k, duration(seconds), *(f"{size / 1e6:.0f} MB" for size in sizes)])
    show("Peak memory", ["Data", "k", "Time", "Input", "Peak with the input", "Three inputs and 500 MB"], rows)


def main() -> None:
    usual = [memory, iterations, fits, sweep, paper, switches, spark]
    sections = {section.__name__: section for section in [*usual, slow]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    chosen = [sections[name] for name in parser.parse_args().sections] or usual
    begin("numba", "faiss-cpu", "superkmeans", "scikit-learn", "pyspark")
    for k in (3, 100):
        peers.ours_default(load("noise")[:80_000, :20], k)
    for section in chosen:
        section()


if __name__ == "__main__":
    main()
