"""`workbench repeat`: a run once more, from its record."""

import argparse
import sys
from pathlib import Path

from clustering.repeating import RunRecord, repeat
from clustering.sweep import ENGINES
from workbench.commands.cluster import check_output, write_outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", type=Path, help="the run's record.json")
    parser.add_argument("sources", metavar="SOURCE", nargs="+", help="the run's data: files, folders or addresses")
    parser.add_argument("--out", metavar="DIR", required=True, type=Path, help="the folder for the results")
    parser.add_argument("--engine", choices=ENGINES, default="local", help="where the work runs (default: local)")
    parser.add_argument("--other-data", action="store_true", help="go on even if the data's hash is not the run's")


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.out, arguments.sources)
    record = RunRecord.read(arguments.record)
    for note in record.version_notes():
        print(note, file=sys.stderr)
    write_outcome(repeat(record, arguments.sources, arguments.engine, other_data=arguments.other_data), arguments.out)
