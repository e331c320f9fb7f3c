"""How kernels are compiled."""

import gc
import inspect
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from llvmlite.binding import Linkage
from numba.core import codegen, compiler, event

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_INTERNAL: dict[str, Any] = {"no_cpython_wrapper": True, "_nrt": False}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """For a kernel with very many arrays, where counting references and checking types would cost more than the work.

    It may make no array, and its arguments must always have the types of the first call.
    """
    compiled: Any = _cached(function, _nrt=False)
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        entry = entry or compiled.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


def _cached(function: Function, **options: Any) -> Function:
    # numba notices changes to a kernel's own file only. Its cache goes by name, so the name covers the rest.
    function.__qualname__ += f"_{_imported_code(function.__module__):08x}"
    compiled = numba.njit(**_OPTIONS, **options, nogil=True, pipeline_class=_Compiler)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        _NOTICE.text = "Compiling. This will happen on every run until NUMBA_CACHE_DIR names a writable folder."
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """A part of kernels, which makes no array and which Python cannot call. It then counts no references."""
    return cast(Function, numba.njit(**_OPTIONS, **_INTERNAL)(function))


def stage(function: Function) -> Function:
    """A subkernel that is called in one place, and mostly calls others. It is pasted in there, to be compiled once."""
    return cast(Function, numba.njit(**_OPTIONS, **_INTERNAL, inline="always")(function))


@cache
def _imported_code(module: str) -> int:
    """A checksum of the other files whose compiled functions a module has imported, directly or through those."""
    compiled = (value for value in vars(sys.modules[module]).values() if type(value).__module__.startswith("numba"))
    homes = {home for value in compiled if (home := getattr(value, "__module__", "")).startswith("gazebeam")} - {module}
    sums = (crc32(Path(inspect.getfile(sys.modules[home])).read_bytes(), _imported_code(home)) for home in homes)
    return sum(sums) % 2**32


_NumbaLibrary: Any = codegen.JITCodeLibrary  # these two have no annotations
_NumbaCompiler: Any = compiler.Compiler


class _Library(_NumbaLibrary):  # type: ignore[misc]
    """Keeps a kernel's parts to itself.

    A part is compiled alone, and again within its kernel, and the two copies round differently. Left to numba, a
    freshly compiled kernel would call the first and a cached one the second, so a first run could not be repeated.
    """

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and "gazebeam" in function.name:
                function.linkage = Linkage.private  # an internal one would keep its name, and be found by others
        super()._optimize_final_module()


class _Compiler(_NumbaCompiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _Library(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


class _Compiling(event.Listener):
    """Says once why the first run is slow, and meanwhile pauses the garbage collector, which would take a tenth."""

    text = "Compiling for this machine. This happens once and takes some seconds."
    said = False
    paused_for: Any = None

    def on_start(self, started: Any) -> None:
        if (compiled := started.data["dispatcher"]).py_func.__module__.startswith("gazebeam"):
            if not self.said:
                self.said = True
                logging.getLogger("gazebeam").info(self.text)
            if gc.isenabled():
                gc.disable()
                self.paused_for = compiled

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


_NOTICE = _Compiling()
event.register("numba:compile", _NOTICE)
