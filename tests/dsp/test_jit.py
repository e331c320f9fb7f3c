"""numba's switches for debugging, and its cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gazebeam

PAST_THE_END = """
import numpy
from gazebeam.dsp.jit import kernel
from gazebeam.dsp.simd.vectors import signal_power
kernel(signal_power)(numpy.zeros((2, 16), "f"), numpy.zeros(16, "f")[:12])
"""
ENHANCE = """
import gazebeam, numpy, sys
audio = numpy.random.default_rng(0).normal(size=(320, 4))
numpy.save(sys.argv[1], gazebeam.Enhancer(16_000).process(audio, 20.0))
"""
SCALED = """
from gazebeam.dsp.jit import kernel
from gazebeam.middle import FACTOR

@kernel
def scaled(value):
    return FACTOR * value
"""


def python(code, *arguments, **environment):
    environment = os.environ | {key: str(value) for key, value in environment.items()}
    return subprocess.run(
        [sys.executable, "-B", "-c", code, *arguments], env=environment, capture_output=True, text=True
    )


def test_a_bounds_check_finds_a_store_whose_last_lanes_are_outside(tmp_path):
    assert python(PAST_THE_END, NUMBA_BOUNDSCHECK=0, NUMBA_CACHE_DIR=tmp_path).returncode == 0
    assert "IndexError" in python(PAST_THE_END, NUMBA_BOUNDSCHECK=1, NUMBA_CACHE_DIR=tmp_path).stderr


def test_attend_runs_without_compiling(tmp_path):
    done = python(ENHANCE, tmp_path / "out.npy", NUMBA_DISABLE_JIT=1)
    assert done.returncode == 0, done.stderr
    compiled = gazebeam.Enhancer(16_000).process(np.random.default_rng(0).normal(size=(320, 4)), 20.0)
    assert np.load(tmp_path / "out.npy") == pytest.approx(compiled, abs=0.01)
    assert compiled[130:].std() > 0.01


def test_a_changed_constant_in_another_file_is_compiled_anew(tmp_path):
    package = tmp_path / "gazebeam"
    (package / "dsp").mkdir(parents=True)
    shutil.copy(Path(gazebeam.__file__).parent / "dsp" / "jit.py", package / "dsp")
    (package / "__init__.py").touch()
    (package / "scaled.py").write_text(SCALED)
    (package / "middle.py").write_text("from gazebeam.constants import FACTOR")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    for factor in (2, 3):
        (package / "constants.py").write_text(f"FACTOR = {factor}")
        assert python("from gazebeam.scaled import scaled; print(scaled(1))", PYTHONPATH=path).stdout == f"{factor}\n"
