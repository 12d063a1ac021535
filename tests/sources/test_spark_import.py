import numpy as np

from tests.platform.services import require_java
from tests.processes import Server
from tests.visitor import Visitor


def test_the_worker_reads_many_large_files_as_spark_tasks(tmp_path):
    require_java()
    with Server(tmp_path, engine="spark") as server:
        for number in range(3):
            np.save(server.root / f"part-{number}.npy", np.random.default_rng(number).random((220_000, 10)))
        visitor = Visitor(server)
        dataset = visitor.point_to(server.root / "part-*.npy")
        assert visitor.wait_until_done(dataset)["engine"] == "spark"
        page = visitor.get(f"/datasets/{dataset}/").text
    assert "660,000" in page
    assert "part-2.npy" in page
