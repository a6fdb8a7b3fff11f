"""`pycongeal signals`, from files to files."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

import pycongeal as pc
from pycongeal.cli import main
from tests.test_signals import TIME, delayed, recorded

TRIALS = delayed(np.random.default_rng(1), 5)[0].round(6)
TRIALS[1, 170:], TRIALS[2, 180:] = np.nan, np.nan
TIMES = TIME / 4 - 10
HEADER = "Time (ms),a,b,c,d,e\n"
BODY = "".join(
    ",".join("" if np.isnan(value) else f"{value:.6f}" for value in row) + "\n"
    for row in np.column_stack([TIMES, TRIALS.T])
)
CLEAN = HEADER + BODY
LINES = BODY.splitlines(keepends=True)


def signals(*arguments):
    return main(["signals", *map(str, arguments)])


def items(folder):
    return json.loads((folder / "transforms.json").read_text())["items"]


def run_table(tmp_path, text, *options):
    (tmp_path / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return signals(tmp_path / "in.csv", "-o", tmp_path / "out", *options)


def test_array(tmp_path, rng, capsys):
    trials = recorded(rng)[0].astype("f4")
    trials[3] = 0
    np.save(path := tmp_path / "in.npy", trials)
    options = ("--times", -0.2, 0.004, "--window", -0.1, 0.5, "-o", out := tmp_path / "out")
    assert signals(path, *options, "--json") == 3
    assert json.loads(capsys.readouterr().out)["flagged"] == {"3": "UNDERCONSTRAINED"}
    direct = pc.congeal_signals(trials, times=TIME * 0.004 - 0.2, window=(-0.1, 0.5), fill=np.nan)
    assert np.array_equal(np.load(out / "aligned.npy"), direct.aligned, equal_nan=True)
    assert np.allclose([item["matrix"][0][1] for item in items(out)], -direct.lags)
    assert np.allclose(
        np.loadtxt(out / "lags.csv", delimiter=",", skiprows=1, usecols=1), direct.lags
    )
    assert (out / "before_after.png").read_bytes().startswith(b"\x89PNG")
    assert signals(path, *options) == 2
    assert signals(path, *options, "--force", "--model", "warp") == 3
    assert (np.diff([item["warp"] for item in items(out)]) > 0).all()


def test_noise(tmp_path, rng, capsys):
    np.save(tmp_path / "in.npy", rng.normal(size=(20, 100)))
    assert signals(tmp_path / "in.npy", "-o", tmp_path / "out") == 1
    assert "nothing beyond chance" in capsys.readouterr().out


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Session 3, 12 May,,,,,\n,,,,,\n" + CLEAN,
    "units": HEADER + "ms,uV,uV,uV,uV,uV\n" + BODY,
    "blank rows": HEADER + "\n" + "".join(LINES[:50]) + ",,,,,\n" + "".join(LINES[50:]) + "\n\n",
    "marked, CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty column": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace(",,", ",NA,").replace(",,", ",#N/A,"),
    "no header": BODY,
    "comments": HEADER.replace("\n", ",note\n") + BODY.replace("\n", ",checked\n"),
    "numbered trials": "time,1,2,3,4,5\n" + BODY,
    "numbered columns": "0,1,2,3,4,5\n" + BODY,
    "row numbers": "," + HEADER + "".join(f"{i},{line}" for i, line in enumerate(LINES)),
    "a last row of means": CLEAN + "Mean,0.1,0.1,0.1,0.1,0.1\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_saved(tmp_path, form):
    assert run_table(tmp_path, SAVED[form]) == 0
    lags = [item["lag"] for item in items(tmp_path / "out")]
    assert np.array_equal(lags, pc.congeal_signals(TRIALS, times=TIMES).lags)


def test_first_rows_of_missing_values_stay(tmp_path):
    text = HEADER + "-10.5,NA,NA,NA,NA,NA\n-10.25,,,,,\n" + BODY
    assert run_table(tmp_path, text) == 0
    assert len((tmp_path / "out/aligned.csv").read_text().splitlines()) == 203


def test_results_keep_the_dialect_and_names_stay_text(tmp_path):
    assert run_table(tmp_path, SAVED["semicolons"].replace(";a;", ";=1+1;")) == 0
    aligned, template, lags = (
        list(csv.reader((tmp_path / f"out/{name}.csv").read_text().splitlines(), delimiter=";"))
        for name in ("aligned", "template", "lags")
    )
    assert aligned[0] == ["Time (ms)", "'=1+1", *"bcde"]
    assert template[0] == ["Time (ms)", "template"]
    assert aligned[2][0] == "-9,75"
    assert lags[1][0] == "'=1+1"
    peak = [float(cell.replace(",", ".")) for cell in aligned[61][1:] + template[61][1:]]
    assert np.allclose(peak, 1, atol=0.01)


UNNAMED = "".join(f"{i**1.5},{line.split(',', 1)[1]}" for i, line in enumerate(LINES))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (("é" + CLEAN).encode("cp1252"), (), "CSV UTF-8"),
        ("", (), "no rows"),
        (CLEAN.replace(LINES[9], "-7.75,1,oops,3,4,5\n"), (), "line 11, column 3 is 'oops'"),
        (CLEAN.replace(LINES[9], "-7.75,1,2,5,3,4,5\n"), (), "line 11 has 7 cells"),
        (CLEAN + LINES[0], (), "must increase"),
        (HEADER + "#REF!,1,2,3,4,5\n" + BODY, (), "line 2, column 1"),
        (UNNAMED, (), "--time-column"),
        (CLEAN, ("--time-column", "f"), "not a column"),
        (CLEAN, ("--times", 0, 1), "has a column of times"),
        (CLEAN, ("--time-column", "none", "--window", 0.2, 0.7), "--times"),
    ],
    ids=range(10),
)
def test_bad_tables(tmp_path, capsys, text, options, message):
    assert run_table(tmp_path, text, *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_other_files(tmp_path, capsys):
    Image.new("L", (20, 20)).save(tmp_path / "a.png")
    np.save(tmp_path / "b.npy", np.zeros((4, 20, 20, 3)))
    (tmp_path / "c.npy").write_text("text")
    for name, message in [("a.png", "congeal"), ("b.npy", "use congeal"), ("c.npy", "c.npy: not")]:
        assert signals(tmp_path / name, "-o", tmp_path / "out") == 2
        assert message in capsys.readouterr().err
