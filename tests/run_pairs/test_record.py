import shlex
from importlib.metadata import version
from pathlib import Path

import pytest
from django.urls import reverse

from clustering.analysis.result import Result
from clustering.errors import ClusteringError
from clustering.kmeans.options import KMeansOptions
from clustering.repeating import RunRecord, repeat
from clustering.sources.options import ImportOptions
from tests.shell import run_in_shell
from workbench.models import Dataset, Run
from workbench.services.datasets import dataset_import_again, dataset_point_to
from workbench.services.deletion import run_delete
from workbench.services.records import record_of, repeat_command
from workbench.services.results import cluster_rename
from workbench.services.runs import run_extend, run_subset

PLAIN = {"columns": [{"names": ["a", "b"]}]}
AWKWARD_NAME = "-it's $(touch made) [1]; *.csv"


def test_the_command_repeats_the_run_byte_for_byte(solve, upload, shoppers, work, signed_in, tmp_path):
    """With all that can decide a result: import settings, a sampled recipe, a seed, options and chosen rows."""
    content = shoppers.to_csv(index=False).replace(",s7\n", ",unknown\n").encode()
    dataset = upload(content, AWKWARD_NAME)
    dataset_import_again(dataset=dataset, options=ImportOptions(missing=("unknown",)))
    work()
    rules = {"columns": [{"names": ["a", "b", "c"]}, {"names": ["key"], "role": "id"}], "sample": 0.9}
    options = KMeansOptions(init="random", restarts=1, refine=False, max_iter=2)
    parent = solve(Dataset.objects.get(id=dataset.id), rules, [2, 4, 5], seed=11, options=options)
    run = run_subset(run=parent, k=4, clusters=[2], mode="without")
    work()
    cluster_rename(run=run, k=2, cluster=1, name="Kept")

    def download(name):
        return signed_in.get(reverse("results:download", args=[run.id, name])).getvalue()

    (tmp_path / AWKWARD_NAME).write_bytes(content)
    (tmp_path / "record.json").write_bytes(download("record.json"))
    page = signed_in.get(reverse("run_pairs:record", args=[run.id]))
    run_in_shell(page.context["command"], tmp_path)
    for name in ("metrics.csv", "clusters.csv", "profiles.csv", "assignments.csv", "recipe.json", "model.json"):
        assert (tmp_path / "repeated" / name).read_bytes() == download(name), name
    assert not (tmp_path / "made").exists()
    assert parent.dataset.stored().manifest.content_hash in page.text
    assert version("numba") in page.text

    run_delete(run=parent)
    assert "cannot be repeated" in signed_in.get(reverse("run_pairs:record", args=[run.id])).text


def test_other_data_is_refused_unless_it_is_allowed(solve, shoppers, tmp_path):
    run = solve(shoppers, PLAIN)
    record = record_of(run, Result(run.folder))
    shoppers.loc[299, "a"] += 0.001
    shoppers.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(ClusteringError, match="not the run's data"):
        repeat(record, [str(tmp_path / "rows.csv")])
    assert repeat(record, [str(tmp_path / "rows.csv")], other_data=True).clusters["size"].to_pylist() == [150, 100, 50]


def test_names_are_not_put_on_the_clusters_of_another_version(solve, shoppers, tmp_path):
    run = solve(shoppers, PLAIN)
    cluster_rename(run=run, k=3, cluster=1, name="Kept")
    shoppers.to_csv(tmp_path / "rows.csv", index=False)
    record = record_of(run, Result(run.folder))
    earlier = record.model_copy(update={"versions": record.versions | {"cluster-workbench": ["0.1.0"]}})
    names = [repeat(each, [str(tmp_path / "rows.csv")]).clusters["name"].to_pylist() for each in (record, earlier)]
    assert ["Kept" in each for each in names] == [True, False]
    assert earlier.version_notes()[-1].startswith("Your names are left out")


def test_a_run_continued_after_an_upgrade_keeps_both_versions(solve, shoppers, work):
    run = solve(shoppers, PLAIN)
    assert record_of(run, Result(run.folder)).version_notes() == []
    Run.objects.update(versions=run.versions | {"numpy": ["1.0"]})
    run_extend(run=run, ks=[4])
    work()
    run.refresh_from_db()
    assert run.versions["numpy"] == ["1.0", version("numpy")]
    assert "used numpy 1.0 and" in record_of(run, Result(run.folder)).version_notes()[0]


def test_only_the_owner_sees_where_the_data_lies(solve, shoppers, user, other_user, configure, work, tmp_path):
    configure(import_roots=(tmp_path,))
    shoppers.to_csv(tmp_path / "rows.csv", index=False)
    dataset_point_to(owner=user, location="ro*.csv")
    work()
    run = solve(Dataset.objects.get(), PLAIN)
    assert shlex.split(repeat_command(run, user))[3] == str(tmp_path / "ro*.csv")
    assert shlex.split(repeat_command(run, other_user))[3] == "rows.csv"
    assert str(tmp_path) not in record_of(run, Result(run.folder)).to_json()


def test_a_file_that_is_no_record_is_named(tmp_path):
    (tmp_path / "recipe.json").write_text('{"format": 1}')
    with pytest.raises(ClusteringError, match="is not a run's record"):
        RunRecord.read(tmp_path / "recipe.json")


def test_the_manual_names_every_field_of_the_record():
    manual = (Path(__file__).parents[2] / "docs" / "comparing-runs.md").read_text()
    assert [name for name in RunRecord.model_fields if f"`{name}`" not in manual] == []
