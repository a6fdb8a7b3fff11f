"""Start-up is quick because modules are imported at first use, and nothing else shows it."""

import ast
import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import pycongeal as pc

PACKAGES = ["pycongeal", "pycongeal.io", "pycongeal.points"]
HEAVY = {"PIL", "tifffile", "imagecodecs", "nibabel", "tqdm", "scipy", "dask", "torch", "laspy"}


def loaded_by(script, given=b""):
    script += "\nimport sys; print('\\nloaded', *sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return set(done.stdout.decode().rpartition("\nloaded")[2].split())


def loaded_by_help(*verbs):
    return loaded_by(f"""
from contextlib import suppress
from pycongeal.cli import main
for verb in {verbs}:
    with suppress(SystemExit):
        main([*verb.split(), "--help"])
""")


def test_import_loads_only_the_core():
    ours = {name for name in loaded_by("import pycongeal") if name.startswith("pycongeal.")}
    assert ours == {"pycongeal._core", "pycongeal._exports"}


def test_no_public_name_loads_a_heavy_library():
    assert not HEAVY & loaded_by("\n".join(f"from {name} import *" for name in PACKAGES))


def test_a_command_loads_only_its_own_verb():
    assert "numpy" not in loaded_by_help("")
    loaded = loaded_by_help("register")
    assert "pycongeal.cli._register" in loaded
    assert not {"pycongeal.cli._congeal", "pycongeal._congeal", "pycongeal.io._images"} & loaded


def test_no_verb_loads_a_heavy_library_before_it_runs():
    assert not HEAVY & loaded_by_help(*import_module("pycongeal.cli")._VERBS)


@pytest.mark.parametrize("name", PACKAGES)
def test_type_checkers_see_the_names_that_programs_get(name):
    package = import_module(name)
    source = ast.parse(Path(package.__file__).read_text("utf-8"))
    (typed,) = (node.body for node in source.body if isinstance(node, ast.If))
    homes = {alias.asname: node.module for node in typed for alias in node.names}
    assert sorted(homes) == package.__all__
    assert set(homes) <= set(dir(package))
    for public, home in homes.items():
        assert getattr(package, public) is getattr(import_module(home), public)
    with pytest.raises(AttributeError, match="no attribute 'absent'"):
        _ = package.absent


def test_a_fresh_process_unpickles_results():
    result = pc.congeal(str(Path(__file__).parents[1] / "examples/digits/threes.tif"))
    script = "import pickle, sys; assert len(pickle.load(sys.stdin.buffer).transforms) == 100"
    assert "pycongeal._result" in loaded_by(script, pickle.dumps(result))


def test_threads_may_use_names_for_the_first_time_together():
    assert "pycongeal._congeal" in loaded_by("""
from concurrent.futures import ThreadPoolExecutor
import pycongeal as pc
names = [(package, name) for package in (pc, pc.io, pc.points) for name in package.__all__]
with ThreadPoolExecutor(len(names)) as pool:
    list(pool.map(lambda pair: getattr(*pair), names))
""")
