import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clustering.errors import SourceError
from clustering.sources import text as text_files
from tests.sources.conftest import values_of

CLEAN = "name,size,cost\nZoë,1,2.5\nBo,2,3.5\nCy,3,4.5\n"
EXPECTED = {"name": ["Zoë", "Bo", "Cy"], "size": [1, 2, 3], "cost": [2.5, 3.5, 4.5]}
AS_SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "german": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  " + CLEAN.replace(",", " \t  ").replace("\n", " \n   "),
    "padded quotes": CLEAN.replace(",", ", ").replace("size", '"size"').replace("2.5", '"2.5"'),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Sales report\nExported,today\n\n" + CLEAN,
    "comments": "# made by a tool, v2\n# second\n" + CLEAN,
    "units": CLEAN.replace("cost\n", "cost\n,[m],[EUR]\n"),
    "blank rows": CLEAN.replace("Bo", "\n,,\n  \nBo") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,6,10.5\n",
    "footnote": CLEAN + ",,\nSource: survey,,\n",
    "repeated header": CLEAN.replace("Cy", "name,size,cost\nCy"),
}


@pytest.mark.parametrize("form", AS_SAVED)
@pytest.mark.parametrize("block_rows", [None, 3])
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form, block_rows):
    assert values_of(read(AS_SAVED[form], block_rows=block_rows)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t;x\na;28,7\n", {"t": ["a"], "x": [28.7]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("name\nAnn Lee\nBo Diaz\n", {"name": ["Ann Lee", "Bo Diaz"]}),
        ("1,5;2,5\n3,5;4,5\n", {"x1": [1.5, 3.5], "x2": [2.5, 4.5]}),
        ("1,,\n4,5,6\n7,8,9\n", {"x1": [1, 4, 7], "x2": [None, 5, 8], "x3": [None, 6, 9]}),
        (",x\n0,5\n1,7\n", {"x1": [0, 1], "x": [5, 7]}),
        ('"a" "b"\n"r1" 1 2\n"r2" 3 4\n', {"x1": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}),
        ("land,2019,2020\nDE,5,3\nUS,7,9\n", {"land": ["DE", "US"], "2019": [5, 7], "2020": [3, 9]}),
        ("0,1\n0.5,0.7\n", {"0": [0.5], "1": [0.7]}),
        ("0,1\n5,7\n", {"x1": [0, 5], "x2": [1, 7]}),
        ("# a b\n1.5 2\n3.5 4\n", {"a": [1.5, 3.5], "b": [2, 4]}),
        ("t,a,b\np,ND,ND\nq,1,2\nr,3,4\n", {"t": ["p", "q", "r"], "a": [None, 1, 3], "b": [None, 2, 4]}),
        ("a,A,a\n1,2,3\n", {"a": [1], "A_2": [2], "a_3": [3]}),
        ("=1+1,<b>x</b>,a.b\n1,2,3\n", {"=1+1": [1], "<b>x</b>": [2], "a.b": [3]}),
        ('t,n\n"say ""hi""",1\n"two\nlines",2\n', {"t": ['say "hi"', "two\nlines"], "n": [1, 2]}),
        ('t,n\n5" nail,1\n"a\nb",2\n6" nail,3\n', {"t": ['5" nail', "a\nb", '6" nail'], "n": [1, 2, 3]}),
    ],
)
@pytest.mark.parametrize("block_rows", [None, 1])
def test_the_table_is_found(read, text, expected, block_rows):
    assert values_of(read(text, block_rows=block_rows)) == expected


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(st.text('ab",;\n é', max_size=6).map("<{}>".format), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t"),
    block_rows=st.integers(1, 4),
)
def test_what_the_csv_module_writes_comes_back(read, texts, separator, block_rows):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("n", "text"), *enumerate(texts)])
    assert values_of(read(file.getvalue(), block_rows=block_rows)) == {"n": list(range(len(texts))), "text": texts}


@pytest.mark.parametrize("block_rows", [None, 2])
def test_rejects_carry_the_lines_of_the_file(read, block_rows):
    dataset = read('t,n\n"a\nb",1\n\nc,oops\nd,2,surplus\ne,3\nf,4\ng,5\n', block_rows=block_rows)
    assert [reject[1:] for reject in dataset.rejects()] == [
        ["5", "n", "is not a number", "oops"],
        ["6", "", "has 3 cells instead of 2", "d,2,surplus"],
    ]
    assert (dataset.manifest.n_rows, dataset.manifest.rejected_rows) == (5, 1)


@pytest.mark.parametrize("separator", [",", " ", ", "])
def test_ragged_rows_far_down_keep_their_place_and_their_lines(read, separator):
    lines = [f'{n},"t",{n}' for n in range(60_000)]
    lines[100], lines[200], lines[50_000], lines[50_001] = '100,"a\nb"', "", '50000,"t"', '1,"t",3,4'
    dataset = read("\n".join(["n,t,m", *lines]).replace(",", separator), separator=separator[0])
    found, kept = values_of(dataset), [n for n in range(60_000) if n not in (200, 50_001)]
    assert (found["n"], found["t"][100]) == (kept, "a\nb")
    assert found["m"] == [None if n in (100, 50_000) else n for n in kept]
    assert [(reject[1], reject[3]) for reject in dataset.rejects()] == [("50004", "has 4 cells instead of 3")]
    assert "2 rows were shorter" in " ".join(dataset.manifest.notes)


def test_long_records_end_a_block_early_and_keep_their_lines(read, monkeypatch):
    monkeypatch.setattr(text_files, "WINDOW_BYTES", 20)
    monkeypatch.setattr(text_files, "MOST_SPAN_BYTES", 100)
    dataset = read("t,n\n" + "".join(f'"{"a" * 30}\n{"b" * 30}",{n}\n' for n in (*range(9), "oops")))
    assert values_of(dataset)["n"] == [*range(9), None]
    assert [block.n_rows for block in dataset.table.blocks] == [2] * 5
    assert [reject[1] for reject in dataset.rejects()] == ["20"]


def test_the_encoding_is_judged_where_ascii_ends(read):
    assert values_of(read(b"t,n\n" + b"a,1\n" * 50_000 + b"Z\xfcrich,2\n"))["t"][-1] == "Zürich"


def test_the_dialect_can_be_stated(read):
    content = 'junk\nгород:n\n"Москва:1\n'.encode("cp1251")
    found = values_of(read(content, encoding="cp1251", separator=":", header_row=2, quoted=False))
    assert found == {"город": ['"Москва'], "n": [1]}
    assert values_of(read("a,b\nc,d\n", header_row=0)) == {"x1": ["a", "c"], "x2": ["b", "d"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"a,b\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "a picture"),
        (b"<!DOCTYPE html><html>", "a web page"),
        (bytes(range(256)) * 20, "not a table"),
        (b'a,b\n1,2\n"3,4\n5,6\n', "quote in line 3 is never closed"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "damaged or incomplete"),
        (b"BZh91AY&SY" + bytes(40), "damaged or incomplete"),
        (b"PK\x03\x04broken", "damaged or incomplete"),
        (b"PAR1\x15broken", "damaged or incomplete"),
        (b"x," * 10_001 + b"\n" + b"1," * 10_001, "the limit is 10,000"),
        ("a,b\né,1\n".encode() + b"a,1\n" * 50_000 + b"\xff,1\n", "Line 50,003 is not valid UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(SourceError, match=f"^file0: .*{cause}"):
        read(content)


def test_a_file_under_the_first_ones_header_is_read_alike_and_any_other_is_guessed(load, tmp_path):
    texts = ["name;city\nAl;Rome\n", "name;city\nLee, Bo, Jr;Bonn, DE\n", "Export\n\ncity,name\nOslo,Cy\nBern,Di\n"]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_text(text)
    values = values_of(load(tmp_path / "*.csv"))
    assert values["name"] == ["Al", "Lee, Bo, Jr", "Cy", "Di"]
    assert values["city"] == ["Rome", "Bonn, DE", "Oslo", "Bern"]
