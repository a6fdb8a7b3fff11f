import csv

import pytest
from numpy.testing import assert_array_equal

from pycongeal.io._table import read_table


def table(tmp_path, text, ndim=2, names=None, encoding="utf-8"):
    (tmp_path / "p.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "p.csv", ndim, names)


@pytest.mark.parametrize(
    "text",
    [
        "row,col\n1.5,20\n-3,4\n",
        "x,y\n20,1.5\n4,-3",
        '\ufeff"Y", "X"\r\n"1.5", 2E+1\r\n-3 ,4\r\n',
        "Landmarks\n\nnote;x;y\na, b;20;1,5\n;;\n;4;-3\n",
        "x;y\n20;1.5\n4;-3\n",
        "x\ty\tz\n20\t1.5\t7\n\t\t7\n4\t-3\t7\n",
    ],
)
def test_spellings_of_one_table(tmp_path, text):
    points = table(tmp_path, text)
    assert_array_equal(points.points(), [[1.5, 20], [-3, 4]])
    points.write(tmp_path / "q.csv", points.points() / 3)
    written = read_table(tmp_path / "q.csv", 2)
    assert_array_equal(written.points(), points.points() / 3)
    assert (written.delimiter, len(written.rows)) == (points.delimiter, len(points.rows))


def test_volumes_and_named_columns(tmp_path):
    assert_array_equal(table(tmp_path, "x,y,z\n1,2,3", 3).points(), [[3, 2, 1]])
    assert_array_equal(table(tmp_path, "XM,YM,x,y\n1,2,3,4", 2, ["YM", "XM"]).points(), [[2, 1]])


def test_other_cells_stay_text(tmp_path):
    points = table(tmp_path, 'x,y,a,b,c,d\n1,2,007,=1+1,-5,"é,\n"\n')
    points.write(tmp_path / "q.csv", -points.points())
    with (tmp_path / "q.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert list(csv.reader(stream))[1] == ["-1.0", "-2.0", "007", "'=1+1", "-5", "é,\n"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,4", "no header"),
        ("x,y,row,col\n1,2,3,4", "--columns"),
        ("x,y,x\n1,2,3", "--columns"),
        ("x,y\n1,5,2,5", "row 2: more cells"),
        ('x,y\n1,2\n"1,234",2', "1,234 may mark decimals or thousands"),
        ("x;y\n1.234;2,5", "row 2: y is '2,5'"),
        ("x,y\n1", "row 2: y is ''"),
        ("x,y\n1,1e999", "row 2: y is '1e999'"),
        ("x,y,é\n1,2,3", "UTF-8"),
    ],
)
def test_doubt_names_its_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"p\.csv.*{message}"):
        table(tmp_path, text, encoding="cp1252").points()
