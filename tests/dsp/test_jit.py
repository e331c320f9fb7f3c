import gc
import os
import subprocess
import sys

import numpy as np

from gazebeam.dsp.jit import kernel

ENHANCE = """
import gazebeam, numpy, zlib
audio = numpy.random.default_rng(0).normal(size=(16_000, 4))
print(zlib.crc32(gazebeam.enhance(audio, 16_000, checks=False).tobytes()))
"""


def test_a_first_run_gives_the_same_bits_as_later_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (subprocess.check_output([sys.executable, "-c", ENHANCE], env=environment) for _ in range(2))
    assert first == later
    assert list(tmp_path.rglob("*.nbc"))


def test_the_garbage_collector_is_back_after_compiling(monkeypatch, tmp_path):
    def doubled(values):
        return 2 * values

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    doubled.__module__ = kernel.__module__
    assert kernel(doubled)(np.ones(1)) == 2
    assert gc.isenabled()
