"""A user's own method: a function in a Python file."""

import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazebeam.errors import InputError
from gazebeam.types import Real


class Plugin(NamedTuple):
    function: Callable[..., Any]
    files: list[Path]  # its own, the Python files beside it, and what it imported from below there


@lru_cache(maxsize=32)
def load_plugin(file: Path, name: str, version: str) -> Plugin:
    """`version` is any text that changes when the code does."""
    before = set(sys.modules)
    with _as_users_code(file):
        function = runpy.run_path(str(file)).get(name)
    if not callable(function):
        raise InputError(f"{file} has no function named {name}.")
    imported = {key: Path(getattr(sys.modules[key], "__file__", None) or "/") for key in set(sys.modules) - before}
    local = {key: path for key, path in imported.items() if _belongs(path, key, file.parent)}
    for key in local:
        del sys.modules[key]  # or a cluster's workers would keep old versions
    return Plugin(function, sorted({file, *local.values(), *file.parent.glob("*.py")}))


def _belongs(path: Path, module: str, folder: Path) -> bool:
    return path.is_relative_to(folder) and Path(path.relative_to(folder).parts[0]).stem == module.partition(".")[0]


def run_plugin(file: Path, name: str, version: str, audio: Real, ears: int, *more: Any, **keywords: Any) -> Real:
    function = load_plugin(file, name, version).function
    with _as_users_code(file):
        out = np.asarray(function(audio.copy(), *more, **keywords), float)
    out = out[:, None] if out.ndim == 1 else out
    if out.shape != (len(audio), ears):
        raise PluginError(f"{name} in {file} returned the shape {out.shape}, but must return {(len(audio), ears)}.")
    return out


class PluginError(InputError):
    """A fault in the user's code, which stops the study."""


@contextmanager
def _as_users_code(file: Path) -> Iterator[None]:
    sys.path.insert(0, str(file.parent))
    try:
        yield
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        raise PluginError(f"{file}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(str(file.parent))
