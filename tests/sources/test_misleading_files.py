"""Files that a plain reader takes in without complaint, and gets wrong."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from clustering import sweep
from clustering.errors import ClusteringError, SourceError
from tests.sources.conftest import values_of

RANDOM = np.random.default_rng(0)
SALES = pd.DataFrame({"shop": [f"S{at}" for at in range(40)], "a": RANDOM.lognormal(3, 1, 40), "b": RANDOM.random(40)})
SALES = SALES.round(2)


def with_sums(rows, label):
    return pd.concat([rows, pd.DataFrame({"shop": [label], "a": rows.a.sum(), "b": rows.b.sum()}).round(2)])


@pytest.mark.parametrize("label", [None, "All shops", "Gesamtergebnis", "Total général"])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_closing_total_is_known_by_its_sums(read, label, style):
    dataset = read(with_sums(SALES, label).to_csv(index=False, **style))
    assert values_of(dataset) == SALES.to_dict("list")
    assert dataset.manifest.notes == ("1 row was left out: line 42 is a total of the rows above.",)


@pytest.mark.parametrize("closing", ["Grand Total", None])
def test_subtotals_go_too_but_not_a_product_called_total(read, closing):
    rows = SALES.replace({"S3": "Colgate Total"})
    parts = [with_sums(rows[:15], "North Total"), with_sums(rows[15:], "South Total")]
    parts += [with_sums(rows, closing)[-1:]] if closing else []
    assert values_of(read(pd.concat(parts).to_csv(index=False))) == rows.to_dict("list")


def test_no_last_row_of_random_counts_passes_for_a_total(read):
    for _ in range(100):
        counts = pd.DataFrame(RANDOM.geometric(0.3, (RANDOM.integers(3, 12), 3)) - 1, columns=list("abc"))
        counts.iloc[-1] *= 7
        assert read(counts.to_csv(index=False)).table.n_rows == len(counts)


@pytest.mark.parametrize(
    "texts",
    [
        ["a,b\n1.234,2.345\n3.456,4.567\n", "a;b\n1,1;2,222\n3,333;4,4\n"],
        ["a;b\n1,1;2,222\n3,333;4,4\n", "a,b\n1.234,2.345\n3.456,4.567\n"],
        ["a;b\n" + "1.5;1\n2.250;2\n" * 3 + "1.5;1\n" * 2, "a;b\n" + "1,5;1\n2,25;2\n" * 20],
    ],
)
def test_files_with_different_decimal_marks_are_refused(load, tmp_path, texts):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_text(text)
    with pytest.raises(SourceError, match="'a' both with a decimal point and with a decimal comma"):
        load(tmp_path)


def test_files_with_different_separators_and_one_decimal_mark_are_joined(load, tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n1.234,2\n3.456,4\n")
    (tmp_path / "2.csv").write_text("a;b\n1.5;2\n3.125;4\n")
    assert values_of(load(tmp_path))["a"] == [1.234, 3.456, 1.5, 3.125]


@pytest.mark.parametrize("closing", ['"big', '12"'])
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read, closing):
    text = f'a,b,item\n1,2,x\n3,4,"big\n5,6,x\n7,8,{closing}\n9,1,x\n2,7,x\n'
    with pytest.raises(SourceError, match="quote in line 3 is not closed until line 5"):
        read(text)
    assert values_of(read(text, quoted=False))["a"] == [1, 3, 5, 7, 9, 2]


def test_prose_over_several_lines_is_one_cell_whatever_its_commas(read):
    text = 'a,b,remark\n1,2,"Dear all\nwell, yes, no"\n3,4,fine\n5,6,good\n'
    assert values_of(read(text))["remark"] == ["Dear all\nwell, yes, no", "fine", "good"]


def test_a_second_header_in_another_order_is_refused(read):
    with pytest.raises(SourceError, match="Line 42 has the columns' names again, in another order"):
        read(SALES.to_csv(index=False) + SALES[["shop", "b", "a"]].to_csv(index=False))


def test_the_index_of_a_frame_names_rows_and_is_no_feature(tmp_path):
    SALES[["a", "b"]].sample(30, random_state=0).to_csv(tmp_path / "sample.csv")
    by_store = SALES[["a", "b"]].groupby(pd.Series(np.arange(40) // 2 * 37 % 101, name="store")).mean()
    for source, name in ((tmp_path / "sample.csv", "x1"), (by_store, "store")):
        recipe = sweep(source, 2).recipe
        assert (recipe.names_with_role("id"), recipe.names_with_role("feature")) == ([name], ["a", "b"])


def test_the_types_of_pandas_keep_their_meaning():
    frame = pd.DataFrame(
        {
            "sparse": pd.arrays.SparseArray(SALES.a),
            "mixed": ["n/a", *SALES.b[1:]],
            "month": pd.period_range("2020-01", periods=40, freq="M"),
            "plan": pd.Categorical([0, 100, 200, 300] * 10),
        }
    )
    fitted = sweep(frame, 2).model.fitted
    assert fitted.feature_names == ("sparse", "mixed")
    assert {column.name: column.kind for column in fitted.profile_columns}["plan"] == "category"
    assert {column.name: column.kind for column in fitted.inputs}["month"] == "datetime"


def test_arguments_are_taken_as_a_notebook_has_them(tmp_path):
    numbered = pd.DataFrame(SALES[["a", "b"]].to_numpy())
    assert sweep(numbered, 2, features=numbered.columns).model.fitted.feature_names == ("0", "1")
    SALES.rename(columns={"a": "age"}).to_csv(tmp_path / "rows.csv")
    outcome = sweep(tmp_path / "rows.csv", 2, features="age", import_options={"decimal": "."}, options={"restarts": 1})
    assert (outcome.model.fitted.feature_names, outcome.result.info.options.restarts) == (("age",), 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": None}, "seed must be a whole number"),
        ({"import_options": {"decimals": "."}}, "ImportOptions decimals"),
        ({"source": pl.DataFrame({"a": [1, 2, 3]}, {"a": pl.Int128})}, "Cast it first"),
    ],
)
def test_other_arguments_get_a_message(arguments, message):
    with pytest.raises(ClusteringError, match=message):
        sweep(**{"source": SALES, "k": 2} | arguments)


@pytest.mark.parametrize(
    "text",
    [
        "company,rank,revenue\nShell,1,380\nBP,2,240\nTotal Energies,3,260\n",
        "product,price,qty\nAquafresh,2.5,1\nCrest,3.0,2\nColgate Total,4.2,3\n",
        "name,revenue\nAcme,10\nBeta,20\nTotal SA,30\n",
        "a,b\n9999999,9999999\n" + "3,4\n" * 20 + "9999999,9999999\n",
        "n,bytes\n" + "".join(f"{2**at},{8 * 2**at}\n" for at in range(4, 20)),
        "n,x,y,z\n" + "".join(f"a,{x},2,1\n" for x in (1, -1, 2, -2, 1, -1, 1)) + "z,1,70,\n",
    ],
)
def test_one_column_that_adds_up_by_chance_makes_no_total(read, text):
    assert read(text).table.n_rows == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        'id,address\n1,"12 Main St\n10115, Berlin"\n2,"x"\n3,y\n',
        'id,coords,z\n1,"1.5,2.5\n3.5,4.5",7\n2,x,8\n3,y,9\n',
        'name,address,amount\nAnn,"12 Main St, 4\nSpringfield, IL",10\nBob,"x",11\nCy,y,12\n',
    ],
)
def test_an_address_over_two_lines_is_one_cell(read, text):
    assert read(text).table.n_rows == 3
