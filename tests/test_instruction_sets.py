"""The other tests run the widest kernels that the processor has. These repeat some for the rest."""

import pytest

from pycongeal import _core
from test_guest import python

LEVELS = ["baseline", "avx2", "avx512"]

# Files, and which of their tests, so that each table in `cpp/src/kernels/compile` is used.
REPEATED = {
    "warp": "test",
    "congeal": "test",
    "align": "test_every_model",
    "align_features": "test_every_model",
    "compound": "rank or volumes or plain_map or any_shape or shifted",
    "icp": "(each_metric and not point) or huge",
    "scans": "(every_method and rigid) or huge",
    "ransac": "planted_transform",
    "landmarks": "small_set",
    "signals": "clean or missing or unequal_lengths or ranges or small_input",
}


@pytest.mark.parametrize("level", LEVELS[:-1])
def test_lower_instruction_sets(level):
    if LEVELS.index(level) >= LEVELS.index(_core.instruction_set()):
        pytest.skip(f"the other tests run at {_core.instruction_set()}")
    script = "from pycongeal import _core; print(_core.instruction_set())"
    assert python("-c", script, CONGEAL_ISA=level) == level
    files = [f"tests/test_{name}.py" for name in REPEATED]
    chosen = " or ".join(f"(test_{name}.py and ({some}))" for name, some in REPEATED.items())
    python("-m", "pytest", "-qx", *files, "-k", chosen, CONGEAL_ISA=level, PYTEST_ADDOPTS="")
