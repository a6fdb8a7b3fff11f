"""congeal, align and apply on scans."""

import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycongeal as pc
from heads import GRIDS, POSES, assert_plain_header, labels, pose, scan, series, spread, voxels
from pycongeal.cli import main
from pycongeal.io import read_transforms

NAMES = ("sub-1_T1w.nii.gz", "sub-2_T1w.nii", "sub-10_T1w.mgz", "sub-11_T1w.nii.gz")


def run(line):
    return main(line.split())


def read(path):
    return nib.load(path).get_fdata()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    (root / "in").mkdir()
    for name, moved, where in zip(NAMES, POSES, GRIDS, strict=True):
        image = scan(moved, where, np.int16, 900)
        if name == NAMES[0]:
            image.header.set_slope_inter(0.5, 0)
        nib.save(image, root / "in" / name)
        nib.save(labels(moved, where), root / "in" / f"{name.split('_')[0]}_dseg.nii.gz")
    assert run(f"congeal {root}/in -o {root}/result") == 0
    return root


@pytest.fixture(autouse=True)
def _in_study(study, monkeypatch):
    monkeypatch.chdir(study)


def test_congeal_writes_a_template_scans_and_transforms():
    saved, template = read_transforms("result"), nib.load("result/template.nii.gz")
    assert saved.names == NAMES
    assert spread(saved.transforms, POSES) < 0.6
    assert_plain_header(template)
    assert_allclose(saved.grid.affine, template.affine, atol=1e-4)
    assert Path("result/before_after.png").exists()
    for name, transform in zip(NAMES, saved.transforms, strict=True):
        stem, source = name.split(".")[0], f"in/{name}"
        aligned = nib.load(f"result/aligned/{name}")
        assert aligned.get_data_dtype() == nib.load(source).get_data_dtype()
        assert aligned.dataobj.slope == nib.load(source).dataobj.slope
        assert_allclose(aligned.dataobj, pc.warp(source, transform, like=template).dataobj, atol=1)
        for path in (f"result/itk/{stem}.tfm", f"result/fsl/{stem}.mat"):
            loaded = pc.Transform.load(path, source=source, target=template)
            assert_allclose(loaded.matrix, transform.matrix, atol=1e-3)


def test_label_maps_go_along_and_stay_labels(tmp_path):
    maps = [read(path) for path in Path("result/labels").iterdir()]
    assert len(maps) == 4
    for one in maps:
        assert_array_equal(np.unique(one), np.unique(voxels(labels())))
        assert (one == maps[0]).mean() > 0.9
    assert run(f"apply result in -o {tmp_path}") == 0
    for path in (*Path("result/labels").iterdir(), *Path("result/aligned").iterdir()):
        assert_array_equal(read(tmp_path / path.name), read(path))


@pytest.mark.parametrize(
    "how",
    [
        "result",
        "result/transforms.json --item sub-2_T1w",
        "result/itk/sub-2_T1w.tfm --like {}",
        "result/fsl/sub-2_T1w.mat --like {}",
    ],
)
def test_apply_takes_any_format_there_and_back(tmp_path, how):
    name = "sub-2_dseg.nii.gz"

    def apply(image, like, rest):
        transforms, *options = how.format(like).split()
        assert main(["apply", transforms, image, *options, *rest.split()]) == 0

    apply(f"in/{name}", "result/template.nii.gz", f"-o {tmp_path}/there")
    assert (read(tmp_path / "there" / name) == read(f"result/labels/{name}")).mean() > 0.999
    apply(f"{tmp_path}/there/{name}", f"in/{name}", f"--inverse -o {tmp_path}/back")
    assert (read(tmp_path / "back" / name) == read(f"in/{name}")).mean() > 0.97


def test_a_scan_of_any_name_is_paired_by_its_grid(tmp_path):
    nib.save(nib.load("in/sub-10_dseg.nii.gz"), tmp_path / "lesion.nii")
    assert run(f"apply result {tmp_path}/lesion.nii -o {tmp_path}/a") == 0
    assert_array_equal(read(tmp_path / "a/lesion.nii"), read("result/labels/sub-10_dseg.nii.gz"))
    assert run(f"apply result {tmp_path}/lesion.nii --order 1 -o {tmp_path}/b") == 0
    assert len(np.unique(read(tmp_path / "b/lesion.nii"))) > 20


def test_options_that_name_files(tmp_path):
    masks = " ".join(map(str, Path("in").glob("*dseg*")))
    options = f"--init result --item-masks {masks} --mask result/labels/sub-1_dseg.nii.gz"
    assert run(f"congeal in -o {tmp_path}/a {options}") == 0
    assert spread(read_transforms(tmp_path / "a").transforms, POSES) < 0.6
    assert run(f"congeal in -o {tmp_path}/b --reference sub-2_T1w") == 0
    assert nib.load(tmp_path / "b/template.nii.gz").shape == GRIDS[1][0]


def test_align_puts_scans_on_the_targets_grid(tmp_path):
    assert run(f"align in in/{NAMES[1]} -o {tmp_path} --model rigid") == 0
    saved = read_transforms(tmp_path)
    assert spread([*saved.transforms, pc.Transform.identity(3)], [*POSES, POSES[1]]) < 0.5
    assert_allclose(nib.load(tmp_path / "aligned" / NAMES[0]).affine, GRIDS[1][1], atol=1e-4)
    assert {"before_after.png", "itk", "fsl", "labels"} < {path.name for path in tmp_path.iterdir()}


def test_a_series_is_corrected_and_its_motion_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    nib.save(series([pose(i, 2, 2) for i in range(4)]), "bold.nii.gz")
    assert run("congeal bold.nii.gz -o out --json") == 0
    assert json.loads(capsys.readouterr().out)["model"] == "rigid"
    assert nib.load("out/aligned/bold.nii.gz").header.get_zooms() == (4, 4, 4, 1.5)
    rows = Path("out/motion.tsv").read_text().splitlines()
    assert rows[0] == "trans_x\ttrans_y\ttrans_z\trot_x\trot_y\trot_z\tframewise_displacement"
    assert len(rows) == 5
    assert Path("out/motion.png").exists()
    texts = [path.read_text() for path in sorted(Path("out/itk").iterdir())]
    Path("all.txt").write_text("".join(texts))
    for how in ("out", "all.txt"):
        assert run(f"apply {how} bold.nii.gz -o again --force") == 0
        assert_allclose(read("again/bold.nii.gz"), read("out/aligned/bold.nii.gz"), atol=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"congeal in/{NAMES[0]}", "use align"),
        ("congeal in --spacing 2", "from its header"),
        ("congeal in result/before_after.png", "cannot mix"),
        ("align in result/before_after.png", "is the target"),
        (f"align result/before_after.png in/{NAMES[0]}", "a scan"),
        (f"apply result/fsl/sub-1_T1w.mat in/{NAMES[0]}", "-ref as --like"),
        ("apply result result/template.nii.gz --inverse", "which of the 4 items"),
    ],
)
def test_bad_input_is_one_line(tmp_path, capsys, line, message):
    assert run(f"{line} -o {tmp_path}/out") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
