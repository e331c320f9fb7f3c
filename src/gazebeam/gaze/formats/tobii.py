"""Tobii Pro Glasses 2 and 3. x points to the wearer's left, y up and z ahead. Time 0 is the scene video's start."""

from __future__ import annotations

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.packed import pieces_of, start_of
from gazebeam.gaze.clocks import Series
from gazebeam.gaze.decoding import vector_deg
from gazebeam.gaze.formats.base import Samples, Source, Yaw
from gazebeam.lazy import pl
from gazebeam.types import Real

_VECTORS = ("gp3", "gy", "gaze3d", "gyroscope")
_TIME_ZERO = "the scene video's start"
_FIRST_VIDEO_LINES = 5  # whose median ties the clocks, so that one stray stamp does not
_NEW_AXES_FIRMWARE = (1, 29)
_OLD_AXES_TILT = np.radians(12)
_GRAVITY_PLAIN = 5.0  # m/s² along y, for the glasses to count as upright


def read_glasses_2(source: Source) -> Samples:
    source.allow((), "from Tobii Pro Glasses 2")
    path = source.path
    found = _records(
        source, path, {'"gp3"': ("ts", "s", "gp3"), '"gy"': ("ts", "s", "gy"), '"vts"': ("ts", "s", "vts")}
    )
    stamp_us, status, left, _, ahead = found['"gp3"'].T
    gaze = Series(stamp_us / 1e6, np.where(status == 0, vector_deg(left, ahead), np.nan))
    stamp_us, status, _, about_y, _ = found['"gy"'].T
    yaw = Yaw(Series(stamp_us / 1e6, np.where(status == 0, about_y, np.nan)), path, is_rate=True)
    stamp_us, status, video_us = found['"vts"'].T
    first = np.flatnonzero(status == 0)[:_FIRST_VIDEO_LINES]
    if not len(first):
        raise InputError(f'{path} has no "vts" line, which ties its clock to the scene video. Copy the whole file.')
    zero_s = float(np.quantile(stamp_us[first] - video_us[first], 0.5, method="nearest")) / 1e6
    return Samples("Tobii Pro Glasses 2", gaze, yaw, zero_s, _TIME_ZERO, video_start_s=zero_s)


def read_glasses_3(source: Source) -> Samples:
    source.allow((), "from Tobii Pro Glasses 3")
    time_s, left, _, ahead = _records(source, source.path, {'"gaze"': ("timestamp", "gaze3d")})['"gaze"'].T
    yaw = None
    if imu := source.beside("imudata.gz", "imudata"):
        with source.doing_without("head yaw"):
            imu_s, _, about_y, about_z = _records(source, imu, {'"gyroscope"': ("timestamp", "gyroscope")})[
                '"gyroscope"'
            ].T
            if _has_old_axes(source, imu):
                about_y = np.sin(_OLD_AXES_TILT) * about_z - np.cos(_OLD_AXES_TILT) * about_y
            yaw = Yaw(Series(imu_s, about_y), imu, is_rate=True)
    return Samples("Tobii Pro Glasses 3", Series(time_s, vector_deg(left, ahead)), yaw, 0.0, _TIME_ZERO, 0.0)


def _has_old_axes(source: Source, imu: Path) -> bool:
    """Before firmware 1.29 the IMU's y axis pointed down and was tilted. Without a version, gravity shows it."""
    stored = imu.parent / "meta" / "RuVersion"
    if stored.is_file() and (version := re.search(rb"(\d+)\.(\d+)", start_of(stored))):
        source.side_files.append(stored)
        return (int(version[1]), int(version[2])) < _NEW_AXES_FIRMWARE
    along_y = re.findall(rb'"accelerometer"\s*:\s*\[[^,]*,\s*(-?\d+(?:\.\d*)?)\s*,', start_of(imu))
    return bool(along_y) and float(np.median([float(value) for value in along_y])) < -_GRAVITY_PLAIN


def _records(source: Source, path: Path, kinds: Mapping[str, tuple[str, ...]]) -> dict[str, Real]:
    """For the JSON lines that contain each text, the numbers under some keys: the time first, and vectors as three.

    Most of a file is of no use here, and picking the numbers out is several times faster than parsing it all.
    """

    def pick(piece: bytes) -> list[Real]:
        lines = pl.read_lines(piece).to_series()
        if lines[-1].count("{") > lines[-1].count("}"):
            source.note(f"{path} ends within a line, as when the glasses lose power. What comes before was used.")
            lines = lines[:-1]
        return [_numbers(lines.filter(lines.str.contains(mark, literal=True)), keys) for mark, keys in kinds.items()]

    try:
        with ThreadPoolExecutor(1) as picker:  # beside the unpacking, and at most one piece behind it
            picked = []
            for piece in pieces_of(path):
                picked.append(picker.submit(pick, piece))
                wait(picked[-2:-1])
        parts = [future.result() for future in picked] or [pick(b"\n")]
    except (pl.exceptions.PolarsError, ValueError):
        raise InputError(f"{path} is damaged: some of its lines are not whole records. Copy it again.") from None
    return {mark: np.concatenate([part[index] for part in parts]) for index, mark in enumerate(kinds)}


def _numbers(lines: pl.Series, keys: tuple[str, ...]) -> Real:
    def after(key: str, start: str, end: str) -> pl.Expr:
        return pl.first().str.splitn(f'"{key}"', 2).struct[1].str.splitn(end, 2).struct[0].str.strip_chars(start)

    columns = []
    for key in keys:
        if key in _VECTORS:
            vector = after(key, ": [", "]").str.splitn(",", 3)
            columns += [vector.struct[axis].str.strip_chars() for axis in range(3)]
        else:
            columns.append(after(key, ": }\r", ","))
    numbers = (
        lines.to_frame().select(column.cast(pl.Float64).alias(str(n)) for n, column in enumerate(columns)).to_numpy()
    )
    if np.isnan(numbers[:, 0]).any() or np.isinf(numbers).any():
        raise ValueError
    return numbers
