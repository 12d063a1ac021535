"""`workbench restore`"""

import argparse
from pathlib import Path

from workbench.commands.startup import add_data_dir, migrate, start_django
from workbench.config import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path, metavar="FILE", help="an archive that `workbench backup` wrote")
    add_data_dir(parser)


def run(arguments: argparse.Namespace) -> None:
    start_django(arguments)
    migrate()
    # Models can be imported only once Django has started.
    from workbench.services.backup import backup_restore

    try:
        backup_restore(archive=arguments.archive)
    except OSError as error:
        raise SetupError(f"The restore failed: {error}") from None
    print(f"Restored from {arguments.archive}.")
