import io
from itertools import count

import pyarrow as pa
import pytest

from clustering.engines.local import LocalEngine
from clustering.sources.access import Access
from clustering.sources.importing import import_dataset
from clustering.sources.options import ImportOptions


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def rows_of(table):
    names = [column.name for column in table.columns]
    return pa.concat_tables(block.read(names) for block in table.blocks)


def values_of(dataset):
    return rows_of(dataset.table).to_pydict()


@pytest.fixture
def load(tmp_path_factory):
    """Import locations with these options."""

    def run(*locations, access=None, **options):
        with LocalEngine() as engine:
            folder = tmp_path_factory.mktemp("table")
            access = access or Access.unrestricted()
            return import_dataset(locations, folder, engine, ImportOptions(**options), access=access)

    return run


@pytest.fixture
def read(load, tmp_path):
    """Import a file with this text or these bytes."""
    numbers = count()

    def run(content, **options):
        path = tmp_path / f"file{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **options)

    return run
