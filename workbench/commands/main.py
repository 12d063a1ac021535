"""The `workbench` command: our own subcommands, and Django's for any other name."""

import argparse
import atexit
import gc
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from importlib.metadata import version

from clustering.errors import ClusteringError
from workbench.commands.arguments import COMMANDS


def main() -> None:
    chosen = sys.argv[1] if len(sys.argv) > 1 else "--help"
    try:
        # A misspelling of ours stays here too, as Django would make a data folder before it refused.
        if chosen.startswith("-") or get_close_matches(chosen, COMMANDS, cutoff=0.8):
            _run(_parser().parse_args(sys.argv[1:] or [chosen]))
        else:
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workbench.settings")
            import_module("django.core.management").execute_from_command_line()
    except ClusteringError as error:
        sys.exit(f"workbench: {error}")
    except MemoryError:
        sys.exit("workbench: There is not enough memory. Try fewer features, a smaller k or a sample of the rows.")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="workbench",
        description="Cluster Workbench: k-means on real data.",
        epilog="Django's commands, such as changepassword and check, work too: `workbench help` lists them.",
    )
    parser.add_argument("--version", action="version", version=f"Cluster Workbench {version('cluster-workbench')}")
    subparsers = parser.add_subparsers(metavar="COMMAND", dest="command", required=True)
    for name, command in COMMANDS.items():
        command.add_arguments(subparsers.add_parser(name, help=command.help, description=command.help))
    return parser


def _run(arguments: argparse.Namespace) -> None:
    atexit.register(gc.freeze)  # Or Python would search all that Numba has loaded for garbage before it ends.
    if "data_dir" in arguments:
        _start_django(arguments.data_dir, must_exist=arguments.command in ("link", "backup"))
    module = import_module(f"{__package__}.{COMMANDS[arguments.command].module}")
    getattr(module, arguments.command)(arguments)


def _start_django(data_dir: str | None, *, must_exist: bool) -> None:
    """Before any model is imported. Options become variables, so that worker processes inherit them."""
    if data_dir:
        os.environ["WORKBENCH_DATA_DIR"] = data_dir
    if must_exist:  # Loading the settings would make it.
        import_module("workbench.data_folder").require_data_folder()
    os.environ["DJANGO_SETTINGS_MODULE"] = "workbench.settings"
    import_module("django").setup()
