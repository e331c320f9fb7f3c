"""Fitted models on disk: plain versioned arrays in an .npz file, with a note of how they were made."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.output import replacing
from gazebeam.types import Real

MAX_UNPACKED_BYTES = 2**28


def write_model(path: Path, kind: str, version: int, arrays: Mapping[str, Real], made: Mapping[str, Any]) -> None:
    about = json.dumps({"kind": kind, "version": version, "made": made})
    contents: dict[str, Any] = {"about": about, **arrays}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **contents)


def read_model(path: Path, kind: str, version: int) -> tuple[dict[str, Real], dict[str, Any]]:
    """The arrays of a model of this kind, and the note of how it was made."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise BadZipFile
        with np.load(path, allow_pickle=False) as stored:
            about = json.loads(str(stored["about"]))
            found, newer, made = about["kind"], about["version"] > version, dict(about["made"])
            arrays = {name: stored[name].astype(float) for name in stored.files if name != "about"}
    except (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError):
        raise damaged(path, kind) from None
    if found != kind:
        raise InputError(f"{path} is a {found} file, but a {kind} file is needed. {_remedy(kind)}")
    if newer:
        raise InputError(f"{path} was written by a newer gazebeam. Upgrade gazebeam to use it.")
    if not all(np.isfinite(values).all() for values in arrays.values()):
        raise damaged(path, kind)
    return arrays, made


def damaged(path: Path, kind: str) -> InputError:
    return InputError(f"{path} is damaged, or is not a {kind} file. {_remedy(kind)}")


def _remedy(kind: str) -> str:
    return f"Make one with `gazebeam train {kind}`."
