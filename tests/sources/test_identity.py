import tarfile
from datetime import date, datetime, time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clustering.errors import ClusteringError
from clustering.sources.dataset import open_dataset
from clustering.sources.identity import check_data_hash, data_hash

TEXT = (
    "n,x,t,ok,day,clock,at\n1,0.5,é,true,2024-01-02,7:05,2024-01-02 03:04\n0,,b,false,,8:00,\n-3,-2.5,,,1969-03-04,,\n"
)
COLUMNS = {
    "n": pa.array([1, 0, -3], pa.int8()),
    "x": pa.array([0.5, None, -2.5], pa.float32()),
    "t": ["é", "b", None],
    "ok": [True, False, None],
    "day": [date(2024, 1, 2), None, date(1969, 3, 4)],
    "clock": [time(7, 5), time(8), None],
    "at": [datetime(2024, 1, 2, 3, 4), None, None],
}
HASH = "71fa255bc2d1d58f37d0e13b35d09f1695e7e02f91015894fad7667279a2ef08"
"""Users' records hold such hashes: a change here stops them from repeating."""


def test_the_hash_is_the_same_for_any_format_and_any_blocks(read, load, tmp_path):
    pq.write_table(pa.table(COLUMNS), tmp_path / "rows.parquet")
    datasets = [read(TEXT), read(TEXT, block_rows=1), read(TEXT, block_rows=2), load(tmp_path / "rows.parquet")]
    assert [data_hash(dataset) for dataset in datasets] == [HASH] * 4


def test_any_change_to_the_data_changes_the_hash(read):
    texts = [
        "a,b\n1,x\n0,y\n",
        "a,b\n1,x\n,y\n",
        "a,b\n0,x\n1,y\n",
        "a,b\n1,y\n0,x\n",
        "a,b\n0,y\n1,x\n",
        "a,c\n1,x\n0,y\n",
        "b,a\nx,1\ny,0\n",
        "a,b\n1,x\n0,y\n?,?\n",
        "a,b\n1.5,x\n2.5,y\n",
        "a,b\n-1.5,x\n-2.5,y\n",
    ]
    assert len({data_hash(read(text)) for text in texts}) == len(texts)


@pytest.fixture
def format_1(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "stored" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (manifest,) = tmp_path.glob("data/datasets/*/table-*/manifest.json")
    return open_dataset(manifest.parent), manifest.parents[1] / "uploads" / "rows.csv"


def test_a_dataset_of_format_1_has_the_hash_of_its_data(format_1, load):
    stored, upload = format_1
    assert data_hash(stored) == data_hash(load(upload)) != stored.manifest.content_hash
    # The rows are read for it only once.
    stored.table.blocks[0].path.unlink()
    assert data_hash(open_dataset(stored.folder)) == data_hash(load(upload))


def test_the_hash_in_a_record_of_format_1_still_tells_its_data_from_other_data(format_1, load, read):
    stored, upload = format_1
    again, shorter = load(upload), read(upload.read_text().rsplit("\n", 2)[0])
    with pytest.raises(ClusteringError, match="not the run's data"):
        check_data_hash(shorter, stored.manifest.content_hash)
    # Those bytes name the version of PyArrow that wrote them.
    if pq.read_metadata(stored.table.blocks[0].path).created_by.endswith(pa.__version__):
        check_data_hash(again, stored.manifest.content_hash)
