"""The library as a guest in someone else's process."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import pycongeal as pc
from pycongeal import _core
from sets import moved_set

ROOT = Path(__file__).parents[1]


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments],
        capture_output=True,
        text=True,
        timeout=300,
        cwd=ROOT,
        env={**os.environ, **environment},
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def test_same_bits_at_any_thread_count_and_from_many_threads():
    images, _ = moved_set("rigid", 20, (150, 170), margin=100, shift=25, degrees=30)
    images.flags.writeable = False
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: pc.congeal(images, workers=n), [1, 2, 3, 7]))
    for result in results[1:]:
        assert result.transforms == results[0].transforms
        for field in ("aligned", "template", "entropy", "scores"):
            np.testing.assert_array_equal(getattr(result, field), getattr(results[0], field))


def test_results_pickle():
    result = pc.congeal(moved_set()[0])
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.transforms, copy.status, repr(copy)) == (
        result.transforms,
        result.status,
        repr(result),
    )


def test_progress_rises_to_one_and_can_cancel():
    images, _ = moved_set()
    seen = []
    pc.congeal(images, progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1
    with pytest.raises(ZeroDivisionError):
        pc.congeal(images, progress=lambda fraction: 1 / 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_a_signal_stops_the_fit_itself():
    script = """
import signal, traceback, numpy as np, pycongeal as pc
noise = np.random.default_rng(0).random((400, 256, 256), np.float32)
seen = []
def arm(fraction):
    seen.append(fraction)
    if len(seen) == 1:
        signal.setitimer(signal.ITIMER_REAL, 0.001)
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    pc.congeal(noise, progress=arm)
except KeyboardInterrupt:
    print(max(seen))
"""
    assert float(python("-c", script)) < 0.5


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_hang():
    script = """
import os, signal, numpy as np, pycongeal as pc
image, turn = np.random.default_rng(0).random((600, 600)), pc.Transform.rotation(5)
expected = pc.warp(image, turn, workers=2)
if (child := os.fork()) == 0:
    signal.alarm(20)
    os._exit(0 if (pc.warp(image, turn, workers=2) == expected).all() else 1)
print(os.waitpid(child, 0)[1])
"""
    assert python("-c", script) == "0"


def test_thread_limits_are_respected():
    with threadpool_limits(1):
        assert _core.default_workers() == 1
    script = "from pycongeal import _core; print(_core.default_workers())"
    assert python("-c", script, OMP_NUM_THREADS="1") == "1"
    script = """
import pycongeal as pc, threadpoolctl
with threadpoolctl.threadpool_limits(1):
    pc.congeal
    print(pc._core.default_workers())
"""
    assert python("-c", script) == "1"
