"""Telling a gaze file's format by its content."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.packed import start_of
from gazebeam.files.tables import find_header
from gazebeam.files.xdf import MAGIC
from gazebeam.gaze.formats import aria, plain, pupil, tobii, xdf
from gazebeam.gaze.formats.base import GazeFile
from gazebeam.gaze.layout import Layout
from gazebeam.gaze.track import Gaze


class _Format(NamedTuple):
    read: Callable[[Path, Layout], GazeFile]
    columns: Sequence[str] = ()  # of a table's header
    marks: Sequence[bytes] = ()  # or what the start of another file contains


_FORMATS = (
    _Format(xdf.read_xdf, marks=[MAGIC]),
    _Format(tobii.read_glasses_2, marks=[b'"ts"', b'"s"']),
    _Format(tobii.read_glasses_3, marks=[b'"timestamp"', b'"gaze"']),
    _Format(plain.read_plain, plain.COLUMNS),
    _Format(tobii.read_pro_lab, tobii.PRO_LAB_COLUMNS),
    _Format(pupil.read_cloud, pupil.CLOUD_COLUMNS),
    _Format(pupil.read_core, pupil.CORE_COLUMNS),
    _Format(aria.read_aria, aria.COLUMNS),
)
# In a recording's folder, by preference.
_USUAL_NAMES = (
    "gazedata*",
    "livedata.json*",
    "gaze_positions.csv",
    "gaze.csv",
    "personalized_eye_gaze.csv",
    "*eye*gaze.csv",
    "*.xdf",
)
_DEEPEST = 3


def read_gaze(path: str | PathLike[str], layout: str | Mapping[str, Any] | None = None) -> Gaze:
    """Gaze from a plain table, or from a tracker's file or folder, on that file's own clock.

    `layout` describes an XDF stream or a table of your own, as a mapping or as "time=t,time_unit=ms,...".
    """
    return read_gaze_file(Path(path), Layout.parse(layout or {}, "The gaze layout")).gaze


def read_gaze_file(path: Path, layout: Layout | None = None) -> GazeFile:
    path, layout = _in_folder(path) if path.is_dir() else path, layout or Layout()
    start = start_of(path)
    with np.errstate(all="ignore"):
        if layout.gaze_columns and not start.startswith(MAGIC):
            return plain.read_described(path, layout)
        for read, columns, marks in _FORMATS:
            if find_header(path, columns) if columns else all(mark in start for mark in marks):
                return read(path, layout)
    if start.startswith((b"\xff\xfe", b"\xfe\xff", b"PK")):
        raise InputError(f"{path} is UTF-16 text, a workbook or a zip archive. Save the gaze as CSV in UTF-8.")
    raise InputError(
        f"{path} is in no gaze format that gazebeam knows. Give the tracker's file of gaze samples, or a table with "
        "time_s and azimuth_deg, or describe your table's columns with --gaze-layout."
    )


def _in_folder(folder: Path) -> Path:
    for name in _USUAL_NAMES:
        for depth in range(_DEEPEST + 1):
            found = sorted(file for file in folder.glob("*/" * depth + name) if file.is_file())
            if len({file.with_name(file.name.removesuffix(".gz")) for file in found}) > 1:
                raise InputError(f"{folder} holds several gaze files ({', '.join(map(str, found[:3]))}). Name one.")
            if found:
                return found[-1]
    raise InputError(f"{folder} holds no file with a tracker's usual name. Name the gaze file itself.")
