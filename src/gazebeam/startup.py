"""A quick start for the processes that are gazebeam's own. A program that imports gazebeam is left as it is."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_BLAS = "scipy.linalg.cython_blas"


@contextmanager
def quick_imports() -> Iterator[None]:
    """For the imports of a command that runs kernels.

    Nearly all that they make lasts to the end, so the garbage collector is spared from searching it.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
        start_kernels()
        gc.freeze()
    finally:
        if was_enabled:
            gc.enable()


def start_kernels() -> None:
    """Start numba without SciPy's linear algebra, which takes 0.1 s and 25 MB.

    numba imports it as it starts, only to see that it is installed. A kernel that needs it imports it again.
    """
    from gazebeam.dsp.jit import start_numba

    stand_in = ModuleType(_BLAS)
    sys.modules.setdefault(_BLAS, stand_in)
    try:
        start_numba()
    finally:
        if sys.modules[_BLAS] is stand_in:
            del sys.modules[_BLAS]
