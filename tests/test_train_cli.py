import importlib.util
import json
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from pycongeal._weights import load_weights
from pycongeal.cli import main

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")

TINY = "--side 16 --stride 2 --width 4 --depth 2 --channels 2 --steps 4 --tuning-steps 4 --batch 2"


@pytest.fixture
def photos(tmp_path, rng):
    folder = tmp_path / "photos"
    folder.mkdir()
    cloud = ndimage.gaussian_filter(rng.random((50, 70, 4)), (2, 2, 0))
    Image.fromarray(np.uint8(255 * cloud)).save(folder / "rgba.png")
    Image.fromarray(np.uint16(65535 * cloud[..., 0].T)).save(folder / "deep.png")
    return folder


@pytest.fixture
def train(photos, tmp_path):
    def run(*arguments, out="out"):
        common = [photos, "-o", tmp_path / out, "--workers", 1, "--device", "cpu", *TINY.split()]
        return main(["train", *map(str, [*common, *arguments])])

    return run


@pytest.fixture
def refused(train, capsys):
    def check(reason, *arguments):
        capsys.readouterr()
        assert train(*arguments) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert reason in line

    return check


@pytest.fixture
def interrupt(train, monkeypatch):
    def run(step):
        from pycongeal.training._trainer import Trainer

        advance = Trainer.advance

        def until_step(trainer):
            if trainer.step == step:
                raise KeyboardInterrupt
            return advance(trainer)

        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "advance", until_step)
            assert train("--checkpoint-steps", 3) == 130

    return run


def learned(folder):
    return load_weights(folder / "clkn.npz").weights.tolist()


def test_without_pytorch_the_message_says_how_to_get_it(refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    refused('pip install ".[train]"')


@needs_torch
def test_writes_weights_and_a_report(train, refused, photos, tmp_path, capsys):
    Image.new("L", (40, 40), 7).save(photos / "blank.png")
    assert train("--staging", "rigid", "homography", "--validation", photos, "--json") == 0
    outcome = json.loads(capsys.readouterr().out)
    assert (outcome["photos"], outcome["scored_on"]) == (2, "validation")
    assert "blank.png" in outcome["notes"][0]
    weights = load_weights(outcome["weights"])
    assert (weights.side, weights.staging.tolist()) == (16, [1, 4])
    assert weights.layers.tolist() == [
        *([0, 1, 4, 3, 2], [0, 4, 4, 3, 1], [0, 4, 2, 1, 1]),
        *([1, 1, 4, 3, 1], [1, 4, 2, 1, 1]),
    ]
    report = json.loads((tmp_path / "out" / "training.json").read_text())
    assert (report["recipe"]["width"], report["success"]) == (4, outcome["success"])
    assert not (tmp_path / "out" / "checkpoint.npz").exists()
    refused("--force")


@needs_torch
def test_a_resumed_run_repeats_an_unbroken_one(train, interrupt, tmp_path):
    assert train(out="unbroken") == train("--seed", 1, out="other") == 0
    interrupt(7)
    with np.load(tmp_path / "out" / "checkpoint.npz") as checkpoint:
        assert json.loads(checkpoint["run"].item())["step"] == 6
    assert train("--resume") == 0
    assert learned(tmp_path / "out") == learned(tmp_path / "unbroken")
    assert learned(tmp_path / "out") != learned(tmp_path / "other")


@needs_torch
def test_a_checkpoint_is_neither_lost_nor_misused(interrupt, refused, photos, tmp_path):
    interrupt(4)
    refused("pass --resume")
    refused("began with width = 4", "--resume", "--width", 8)
    (photos / "deep.png").unlink()
    refused("other photos", "--resume")
    checkpoint = tmp_path / "out" / "checkpoint.npz"
    checkpoint.write_bytes(checkpoint.read_bytes()[:500])
    refused("checkpoint.npz: damaged", "--resume")


@needs_torch
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--resume", "leave out --resume"),
        ("--levels 3", "--levels must be from 1 to 2"),
        ("--steps 0 --tuning-steps 0", "--tuning-steps must be"),
        ("--motion nan", "--motion must be"),
        ("--side 6", "too coarse"),
        ("--checkpoint-steps 0", "--checkpoint-steps must be"),
        ("--workers 0", "workers must be"),
    ],
)
def test_bad_options(refused, tmp_path, arguments, reason):
    refused(reason, *arguments.split())
    assert not (tmp_path / "out").exists()


@needs_torch
def test_a_file_in_the_way_is_noticed_before_training(refused, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "clkn.npz").write_text("mine")
    refused("choose another -o", "--force")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


@needs_torch
def test_bad_photos(refused, photos):
    (photos / "deep.png").write_bytes(b"\x89PNG")
    refused("deep.png")
    (photos / "deep.png").unlink()
    Image.new("L", (3, 3)).save(photos / "rgba.png")
    refused("no usable photos")
