import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from clustering.sources.access import Access
from tests.sources.conftest import rows_of
from workbench.models import Dataset, Run

TABLE = "code,x\n1,2.5\n2,3.5\n3,9\n"


@pytest.fixture
def upload(signed_in, work):
    def send(*contents, name="sales.csv"):
        files = [SimpleUploadedFile(name, content.encode()) for content in contents]
        response = signed_in.post(reverse("datasets:upload"), {"files": files})
        work()
        return Dataset.objects.get(id=response.url.split("/")[-2])

    return send


@pytest.fixture
def post(signed_in, work, django_capture_on_commit_callbacks):
    """Post to one of a dataset's pages and let the worker finish; returns the dataset as it then is."""

    def send(page, dataset, **fields):
        with django_capture_on_commit_callbacks(execute=True):
            assert signed_in.post(reverse(f"datasets:{page}", args=[dataset.id]), fields).status_code == 302
            work()
        return Dataset.objects.filter(id=dataset.id).first()

    return send


def values(dataset):
    return rows_of(dataset.table()).to_pydict()


def test_an_upload_is_imported_without_a_question(upload, signed_in):
    dataset = upload(TABLE, name="Sales 2024.csv")
    assert (dataset.name, dataset.n_rows, dataset.n_columns, dataset.job.status) == ("Sales 2024", 3, 2, "done")
    assert "2.5 to 9" in signed_in.get(dataset.get_absolute_url()).text


def test_uploads_with_one_name_are_both_kept(upload):
    assert sorted(values(upload("n\n1\n", "n\n2\n"))["n"]) == [1, 2]


def test_an_upload_past_the_limit_leaves_nothing(signed_in, configure, data_dir):
    configure(max_upload_gb=1e-8)
    response = signed_in.post(reverse("datasets:upload"), {"files": SimpleUploadedFile("a.csv", TABLE.encode())})
    assert (response.status_code, "larger than the limit" in response.text) == (400, True)
    assert not Dataset.objects.exists()
    assert not list(data_dir.glob("datasets/*"))


def test_a_failed_import_names_its_cause_and_can_be_mended(upload, signed_in, post):
    dataset = upload('t,n\n"open,1\nb,2\n')
    assert "quote in line 2 is never closed" in signed_in.get(dataset.get_absolute_url()).text
    assert "double quotes" in signed_in.get(reverse("datasets:import", args=[dataset.id])).text
    assert values(post("import", dataset)) == {"t": ['"open', "b"], "n": [1, 2]}


def test_an_ambiguous_file_asks_and_takes_the_answer(upload, signed_in, post):
    dataset = upload("day,n\n01/02/2024,1\n")
    assert not dataset.is_ready
    assert "Month first" in signed_in.get(dataset.get_absolute_url()).text
    assert str(values(post("answer", dataset, choice="mdy"))["day"][0]) == "2024-01-02"


def test_changed_guesses_replace_the_table_and_free_the_old_one(upload, post):
    dataset = post("import", upload(TABLE), quoted="on", missing="9", **{"type-0": "text"})
    assert values(dataset) == {"code": ["1", "2", "3"], "x": [2.5, 3.5, None]}
    assert len(list(dataset.folder.glob("table-*"))) == 1


def test_a_failed_change_keeps_the_table(upload, post):
    dataset = post("import", upload(TABLE), header_row="50")
    assert "nothing from line 50" in dataset.job.error
    assert values(dataset)["code"] == [1, 2, 3]


def test_a_dataset_with_runs_stays_and_a_copy_takes_the_change(upload, post, user):
    dataset = upload(TABLE)
    Run.objects.create(owner=user, dataset=dataset, name="Run", recipe={}, ks=[2])
    assert values(post("import", dataset, **{"type-0": "text"}))["code"] == [1, 2, 3]
    assert post("delete", dataset) is None
    assert values(post("import", Dataset.objects.get(name="sales (changed)"), **{"type-0": "text"}))["code"][0] == "1"


def test_a_layout_is_edited_as_text(upload, post, signed_in):
    dataset = post("import", upload("0070123\n0080456\n"), format="fixed_width")
    page = reverse("datasets:import", args=[dataset.id])
    assert "Line 1:" in signed_in.post(page, {"layout": "id, 3, 1"}).text
    assert "not a known text encoding" in signed_in.post(page, {"encoding": "zip"}).text
    changed = post("import", dataset, layout="id, 1, 3\nt, 4, 7, 10")
    assert values(changed) == {"id": ["007", "008"], "t": [12.3, 45.6]}


def test_rejects_download_with_their_lines_and_no_formula(upload, signed_in):
    dataset = upload("t,n\na,1\nb,2\nc,=1+1\nd,3\n")
    content = b"".join(signed_in.get(reverse("datasets:rejects", args=[dataset.id])).streaming_content)
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig")))) == [
        ["file", "line", "column", "problem", "text"],
        ["sales.csv", "4", "n", "is not a number", "'=1+1"],
    ]


def test_markup_in_names_and_cells_stays_text(upload, signed_in):
    dataset = upload("<b>x</b>,n\n<b>y,1\n<b>y,2\n<b>z,<b>\n<b>z,4\n", name="<b>.csv")
    for page in (
        reverse("datasets:list"),
        *(f"{dataset.get_absolute_url()}{end}" for end in ("", "import/", "delete/")),
    ):
        text = signed_in.get(page).text
        assert "&lt;b&gt;" in text
        assert "<b>" not in text


def test_pointing_and_browsing_stay_under_the_roots(signed_in, configure, work, tmp_path, data_dir):
    (tmp_path / "ok.csv").write_text(TABLE)
    (tmp_path / "link").symlink_to(data_dir)
    (data_dir / "secret.csv").write_text(TABLE)
    configure(import_roots=(tmp_path, data_dir.parent))
    for location in (data_dir / "secret.csv", "link/secret.csv", "s3://bucket/a.csv"):
        assert (
            "outside what this server may read" in signed_in.post(reverse("datasets:new"), {"location": location}).text
        )
    assert signed_in.get(reverse("datasets:browse"), {"folder": data_dir}).status_code == 400
    listing = signed_in.get(reverse("datasets:browse"), {"folder": tmp_path}).context["listing"]
    assert [entry.name for entry in listing.entries] == ["ok.csv"]
    signed_in.post(reverse("datasets:new"), {"location": "ok.csv"})
    work()
    assert Dataset.objects.get().n_rows == 3


def test_datasets_are_renamed_searched_and_deleted(upload, post, signed_in):
    kept, renamed = upload(TABLE), post("rename", upload(TABLE), name="Winter")
    assert list(signed_in.get(reverse("datasets:list"), {"q": "wint"}).context["page"]) == [renamed]
    assert post("delete", renamed) is None
    assert (renamed.folder.exists(), kept.folder.exists()) == (False, True)


def test_only_large_sets_of_files_wait_for_spark(tmp_path):
    from worker.imports import FEWEST_BYTES_FOR_SPARK, is_worth_spark

    for name, size in (("large", FEWEST_BYTES_FOR_SPARK), ("small-1", 10), ("small-2", 10)):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size)
    choices = {pattern: is_worth_spark([pattern], Access(roots=(tmp_path,))) for pattern in ("large", "small-*", "*")}
    assert choices == {"large": False, "small-*": False, "*": True}
