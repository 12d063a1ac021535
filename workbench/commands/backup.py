"""`workbench backup`"""

import argparse
from pathlib import Path

from workbench.commands.startup import add_data_dir, migrate, start_django
from workbench.config import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path, metavar="FILE", help="the archive to write")
    add_data_dir(parser)


def run(arguments: argparse.Namespace) -> None:
    start_django(arguments)
    migrate()
    # Models can be imported only once Django has started.
    from workbench.services.backup import backup_create

    try:
        backup_create(archive=arguments.archive)
    except OSError as error:
        raise SetupError(f"The backup failed: {error}") from None
    print(f"Saved to {arguments.archive}. It holds all data and the secret key, so keep it private.")
