"""Time every feature: `python -m benchmarks.features [WORD...]`."""

import argparse
import compileall
from contextlib import ExitStack
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import get_args

from benchmarks.features.inputs import Input
from benchmarks.features.race import Case, Interface, Times, measure
from benchmarks.features.served import Served
from benchmarks.harness import begin, duration, show
from clustering.engines.local import LocalEngine

SECTIONS = ("importing", "rules", "sweeps", "scoring", "exports", "pages")
LARGER = 10
FAIR_GROWTH = 12
"""Ten times the rows may take a little more than ten times as long: they are sorted, and outgrow the caches."""
HEADER = ["Feature", "Input", "Interface", "Ours", "Script", "Speed-up", "Ours at 10×", "Script", "Speed-up", "Growth"]
SUMMARY_HEADER = ["Interface", "Cases", "Slower at a size", "Median speed-up", "Least", "Most time lost", "Most growth"]

Row = tuple[Case, Times, Times]


def chosen_cases(section: str, words: list[str]) -> list[Case]:
    named = [word for word in words if word in SECTIONS]
    if named and section not in named:
        return []
    wanted = [word.lower() for word in words if word not in named]
    return [
        case
        for case in import_module(f"benchmarks.features.{section}").CASES
        if all(word in f"{case.feature} {case.shape.name} {case.interface}".lower() for word in wanted)
    ]


def cells(row: Row) -> list[str]:
    case, *sizes = row
    times = [cell for at in sizes for cell in (duration(at.ours), duration(at.script), f"{at.speed_up:.2f}×")]
    return [case.feature, case.shape.name, case.interface, *times, f"{growth(row):.1f}"]


def growth(row: Row) -> float:
    return row[2].ours / row[1].ours


def lesser_speed_up(row: Row) -> float:
    return min(row[1].speed_up, row[2].speed_up)


def summary(interface: Interface, rows: list[Row]) -> list[object]:
    speed_ups = [at.speed_up for _, *sizes in rows for at in sizes]
    slower = sum(lesser_speed_up(row) < 1 for row in rows)
    most_lost = max(at.ours - at.script for _, *sizes in rows for at in sizes)
    figures = [f"{median(speed_ups):.2f}×", f"{min(speed_ups):.2f}×", duration(most_lost) if slower else ""]
    return [interface, len(rows), slower, *figures, f"{max(map(growth, rows)):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    words = f"sections ({', '.join(SECTIONS)}), and words that a case's feature, input and interface must hold"
    parser.add_argument("words", nargs="*", metavar="WORD", help=words)
    arguments = parser.parse_args()
    begin("polars", "scikit-learn", "pyspark")
    # Installing does this, and did it for the scripts' libraries.
    for package in ("clustering", "workbench", "worker"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)

    rows: list[Row] = []
    with TemporaryDirectory() as folder, LocalEngine() as engine, ExitStack() as stack:
        inputs = cache(partial(Input, served=Served(Path(folder), stack), engine=engine))

        def race(case: Case) -> list[str]:
            small = measure(case, inputs(case.shape, case.shape.rows), warm_up=True)
            rows.append((case, small, measure(case, inputs(case.shape, LARGER * case.shape.rows), warm_up=False)))
            return cells(rows[-1])

        for section in SECTIONS:
            if cases := chosen_cases(section, arguments.words):
                show(section.capitalize(), HEADER, map(race, cases))
    by_interface = {name: [row for row in rows if row[0].interface == name] for name in get_args(Interface)}
    show("By interface", SUMMARY_HEADER, (summary(name, own) for name, own in by_interface.items() if own))
    gaps = sorted((row for row in rows if lesser_speed_up(row) < 1 or growth(row) > FAIR_GROWTH), key=lesser_speed_up)
    show(f"Slower than the script, or growing too fast: {len(gaps)} of {len(rows)}", HEADER, map(cells, gaps))


if __name__ == "__main__":
    main()
