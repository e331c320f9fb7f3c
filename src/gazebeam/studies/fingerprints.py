"""Digests that change whenever an input does, so that a stored result is reused only if it would come out the same."""

import hashlib
import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("numba", "numpy", "pystoi", "scipy", "soxr")


class Fingerprints:
    """Each file is read once."""

    def __init__(self) -> None:
        self._paths: dict[Path, str] = {}
        own = (file for file in _PACKAGE.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
        self.code = self.of(sorted(own), [version(name) for name in _LIBRARIES])

    def of(self, *values: Any) -> str:
        """Paths count by what they hold, not by where they are."""
        return digest([json.dumps(values, default=self._plain, sort_keys=True)])

    def _plain(self, value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_dump()
        if not isinstance(value, Path):
            return repr(value)
        if value not in self._paths:
            self._paths[value] = _folder_digest(value) if value.is_dir() else _file_digest(value)
        return self._paths[value]


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:32]


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _folder_digest(folder: Path) -> str:
    """By names, sizes and times, since a speech corpus may be too large to read."""
    files = ((file.relative_to(folder), file.stat()) for file in sorted(folder.rglob("*")) if file.is_file())
    return digest(f"{name} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}" for name, stat in files)
