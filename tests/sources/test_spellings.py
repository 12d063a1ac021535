import pytest

from clustering import sweep

ROWS = "x,side\n" + "1,North\n2,South\n" * 5


@pytest.mark.parametrize("other", ["north", "North.", "Ｎorth"])
def test_a_level_in_a_second_spelling_stays_apart_and_is_named(read, other):
    dataset = read(f"{ROWS}3,{other}\n")
    assert dataset.summaries[1].distinct == 3
    (note,) = dataset.manifest.notes
    assert f"'North' and '{other}' count as different values" in note


@pytest.mark.parametrize("recipe", [None, {"columns": [{"names": ["x", "side"]}]}])
@pytest.mark.parametrize(("last", "count"), [("north", 1), ("Northern", 0)])
def test_a_run_on_that_category_says_so_once(tmp_path, recipe, last, count):
    (tmp_path / "rows.csv").write_text(f"{ROWS}3,{last}\n")
    assert sum("different values" in note for note in sweep(tmp_path / "rows.csv", 2, recipe).notes) == count
