from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycongeal as pc
from pycongeal.io import read_points, write_points

POINTS = np.array([[1.5, -2.25, 3], [4, 5.5, -6e-7], [1234.125, 8, 9.75]])


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(text, name="a.txt", **options):
    Path(name).write_bytes(text.encode())
    return read_points(name, **options)


def rows(layout, mark="."):
    cells = ([repr(value).replace(".", mark) for value in point] for point in POINTS.tolist())
    return "".join(layout.format(*point) + "\n" for point in cells)


@pytest.mark.parametrize(
    "text",
    [
        rows("  {}   {}\t{} "),
        rows("{} , {} , {}"),
        rows("{}|{}|{}"),
        rows("{},{},{},"),
        rows("{} {} {}", ","),
        rows('"{}","{}","{}"', ","),
        "\ufeffX;Y;Z\r\n" + rows("{};{};{}\r", ","),
        "Name;Z;x;Y\n" + rows("a, b;{2};{0};{1}", ","),
        "name\tx\ty\tz\n" + rows("pt 1\t{}\t{}\t{}"),
        "//X Y Z R\n3\n" + rows("{} {} {} 255"),
        "# x y z\n" + rows("{},{},{}"),
        "x (m) y (m) z (m)\n" + rows("{} {} {}"),
        "Scan 12 of 2024\n\n" + rows("{} {} {}"),
        "Site 4,,\nx,y,z\nm,m,m\n" + rows("{},{},{}\n,,\n") + "Total,1,2\n",
        "id,Northing,Easting,Elevation\n" + rows("7,{1},{0},{2}"),
        "Position X,Position Y,Position Z,nx\n" + rows("{},{},{},0"),
        "a,b,c\n" + rows("{},{},{}\n# checked"),
        "3\nwater, 2 views\n" + rows("O {} {} {}"),
    ],
)
def test_spellings_of_one_table_agree_and_are_written_back(text):
    cloud = stored(text)
    assert_array_equal(cloud, POINTS)
    write_points("b.txt", cloud.transformed(pc.Transform.translation((1, 2, 3))))
    moved = read_points("b.txt")
    assert_array_equal(moved, np.add(POINTS, (1, 2, 3)))
    np.testing.assert_equal(moved.attributes, cloud.attributes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,5,2,5\n", "line 2 has 4 cells, not 2"),
        ("1 2 3\n4 5 7\n7 8", "line 3 has 2 cells, not 3"),
        ("x;y\n1,5;2\n1.234,5;2\n", "line 3: x is '1.234,5'"),
        ("1,5;2,5\n1.234,5;2,5\n3,5;4,5\n", "line 2: a coordinate is '1.234,5'"),
        ("1.5,oops\n2,3\n4,5\n", "line 1: a coordinate is 'oops'"),
        ("x\ty\n1,234\t987\n", "decimals or thousands"),
        ("x,y,X\n1,2,3\n", "x, X could be the same"),
        ("a,b,c,d\n1,2,3,4\n", "has no x, y; choose with --columns"),
        ("".join(f"{i} 0.5 0.25 7\n" for i in range(5)), "may count the rows"),
        ("x,y,z\n", "no rows"),
        (" \n", "empty"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(text, cause):
    with pytest.raises(ValueError, match=f"^a.txt: .*{cause}"):
        stored(text)


def test_columns_are_chosen_by_name_or_place():
    text = "a,b,c,d\n" + rows("0,{2},{1},{0}")
    assert_array_equal(stored(text, columns=["D", 2, "b"]), POINTS)
    with pytest.raises(ValueError, match="two or three of a, b, c, d"):
        stored(text, columns=["a", "e"])


def test_attributes_take_their_own_types_and_gaps_are_nan():
    cloud = stored("x,y,code,count,size\n1,2,007,3,\n,5,012,4,0.5\n")
    assert_array_equal(cloud, [[1, 2], [np.nan, 5]])
    expected = {"code": ["007", "012"], "count": [3, 4], "size": [np.nan, 0.5]}
    for name, values in expected.items():
        assert_array_equal(cloud.attributes[name], np.array(values), strict=True)


def test_a_late_row_unlike_the_sample_is_read():
    cloud = stored("x y n\n" + "1 2 3\n" * 2777 + "1 2 3.5\n" + "1 2 3\n" * 999)
    assert cloud.attributes["n"][2777] == 3.5


def test_unnamed_columns_are_recognised():
    pts = stored("1\n" + "1 2 3 -9 10 20 30\n1\n4 5 6 -9 10 20 30\n", "a.pts")
    assert (len(pts), [*pts.attributes]) == (2, ["intensity", "red", "green", "blue"])
    turned = stored(rows("{} {} {} 1 0 0")).transformed(pc.Transform.rotation(90, axis=(0, 0, 1)))
    assert_allclose(turned.attributes["ny"], 1)


@pytest.mark.parametrize("name", ["a.csv", "a.xyz"])
def test_text_stays_text(name):
    write_points(name, POINTS, attributes={"=name": ["=1+1", 'Å "b", c', ""]})
    assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf")
    assert read_points(name).attributes["'=name"].tolist() == ["'=1+1", 'Å "b", c', ""]


@pytest.mark.parametrize("name", ["a.csv", "a.xyz"])
def test_written_numbers_read_back_exactly(rng, name):
    tens = 10.0 ** np.arange(-8, 19)
    edges = np.r_[tens, np.nextafter(tens, 0), np.nextafter(tens, np.inf), 0, -0.0, 2.0**53, 5e-324]
    any_size = rng.normal(size=20000) * 10 ** rng.uniform(-7, 18, 20000)
    values = np.r_[edges, any_size, rng.normal(0, 1000, 2000).round(3)]
    whole = rng.integers(-(2**62), 2**62, len(values))
    columns = {"single": values.astype(np.float32), "whole": whole}
    write_points(name, pc.io.PointSet(np.c_[values, -values, values / 7], columns))
    back = read_points(name)
    assert back.points.tobytes() == np.c_[values, -values, values / 7].tobytes()
    for key, column in columns.items():
        assert_array_equal(back.attributes[key].astype(column.dtype), column)


def test_short_numbers_are_written_short():
    write_points("a.xyz", pc.io.PointSet([[0.1, -20.0, 1234.567], [0.00025, 1e-7, 5400000.25]]))
    assert Path("a.xyz").read_text() == "0.1 -20.0 1234.567\n0.00025 1e-07 5400000.25\n"
