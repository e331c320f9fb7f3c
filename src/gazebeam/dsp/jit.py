"""How kernels are compiled. docs/architecture.md says how to debug one."""

import gc
import logging
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba import extending
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
# As the documentation of register_jitable shows. Code that counts no references is quicker to compile and to run.
_NO_ALLOCATION = _OPTIONS | {"_nrt": False}
register_jitable: Callable[..., Callable[[Any], Any]] = extending.register_jitable  # it has no annotations
# These change the compiled code, but numba's cache does not know it.
_SWITCHES = ("NUMBA_BOUNDSCHECK", "NUMBA_DEBUGINFO", "NUMBA_OPT")
_IMPORT = re.compile(r"^(?:from|import) (gazebeam[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk until its module changes."""
    return _cached(function, _OPTIONS)


def lean_kernel(function: Function) -> Function:
    """A kernel that neither makes nor returns an array. It is quicker to call, which counts in short blocks."""
    return _cached(function, _NO_ALLOCATION)


def _cached(function: Function, options: dict[str, Any]) -> Function:
    # numba notices changes to a kernel's own file only. Its cache goes by name, so the name covers the rest.
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
    try:
        return cast(Function, numba.njit(**options, nogil=True, cache=True)(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        _NOTICE.text = "Compiling. This will happen on every run until NUMBA_CACHE_DIR names a writable folder."
        return cast(Function, numba.njit(**options, nogil=True)(function))


def subkernel(function: Function) -> Function:
    """A part of kernels, which is compiled with them and makes no new arrays. From Python, it runs as Python."""
    return cast(Function, register_jitable(**_NO_ALLOCATION)(function))


def stage(function: Function) -> Function:
    """A subkernel that mostly calls others. It is pasted into its caller, so that they are compiled once less."""
    return cast(Function, numba.njit(**_OPTIONS, inline="always")(function))


def inlined(function: Function) -> Function:
    """A subkernel that is called in inner loops, where a call would cost more than its work."""
    return cast(Function, register_jitable(**_NO_ALLOCATION, forceinline=True)(function))


@cache
def _checksum(module: str) -> int:
    """Of numba's switches, and of every file of ours that a module imports, directly or through others."""
    found = {module}
    unread = [module]
    while unread:
        new = _imports(unread.pop()) - found
        found |= new
        unread += new
    parts = [*map(_source, sorted(found)), *(os.environ.get(switch, "") for switch in _SWITCHES)]
    return crc32("\n".join(parts).encode())


@cache
def _imports(module: str) -> set[str]:
    modules = set()
    for package, names in _IMPORT.findall(_source(module)):
        modules |= {package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))}
    return {name for name in modules if name in sys.modules}


@cache
def _source(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)  # a notebook has none
    return Path(file).read_text("utf-8") if file and Path(file).is_file() else ""


class _Compiling(event.Listener):
    """Says once why this run is slow."""

    text = "Compiling for this machine, which takes some seconds."
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and str(started.data["dispatcher"].py_func.__module__).startswith("gazebeam"):
            self.said = True
            logging.getLogger("gazebeam").info(self.text)

    def on_end(self, ended: Any) -> None:
        pass


class _NoCollections(event.Listener):
    """Compiling makes millions of objects that last, and Python would spend a tenth of the time on searching them."""

    depth = 0  # numba compiles a kernel's parts in the middle of the kernel
    was_enabled = False

    def on_start(self, started: Any) -> None:
        if not self.depth:
            self.was_enabled = gc.isenabled()
            gc.disable()
        self.depth += 1

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if not self.depth and self.was_enabled:
            gc.enable()


_NOTICE = _Compiling()
event.register("numba:compile", _NOTICE)
event.register("numba:compile", _NoCollections())


@kernel
def start_numba() -> None:
    """numba loads most of itself when the first kernel is called. This kernel does nothing else."""
