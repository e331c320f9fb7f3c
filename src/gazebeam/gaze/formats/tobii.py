"""Tobii Pro Glasses 2 and 3, and Pro Lab's export. x points to the wearer's left, y up and z ahead."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import polars as pl

from gazebeam.errors import InputError, suggest
from gazebeam.files.packed import pieces_of
from gazebeam.files.tables import Table, plain_name, read_table
from gazebeam.gaze.formats.base import GazeFile, Series, beside, make_gaze, yaw_from_gyroscope
from gazebeam.gaze.layout import SECONDS, Layout, vector_deg
from gazebeam.types import Real

PRO_LAB_COLUMNS = ("recording_timestamp*", "gaze_point_3d_x*", "gaze_point_3d_z*")
_TRACKER_RATES_HZ = (10, 2000)


def read_glasses_2(path: Path, layout: Layout) -> GazeFile:
    found = _records(path, {'"gp3"': ("ts", "s", "gp3"), '"gy"': ("ts", "s", "gy"), '"vts"': ("ts", "s", "vts")})
    gaze, gyroscope, video = found.values()
    video = video[video[:, 1] == 0]
    if not len(video):
        raise InputError(f'{path} has no "vts" line, which ties its clock to the scene video. Copy the whole file.')
    zero_us = video[video[:, 2].argmin(), 0] - video[:, 2].min()
    azimuth_deg = np.where(gaze[:, 1] == 0, vector_deg(gaze[:, 2], gaze[:, 4]), np.nan)
    rate = Series((gyroscope[:, 0] - zero_us) / 1e6, np.where(gyroscope[:, 1] == 0, gyroscope[:, 3], np.nan))
    track = make_gaze(path, Series((gaze[:, 0] - zero_us) / 1e6, azimuth_deg), yaw_from_gyroscope(path, rate))
    return GazeFile("Tobii Pro Glasses 2", track, (path,), 0.0)


def read_glasses_3(path: Path, layout: Layout) -> GazeFile:
    (gaze,) = _records(path, {'"gaze"': ("timestamp", "gaze3d")}).values()
    yaw, imu = None, beside(path, "imudata.gz", "imudata")
    if imu:
        (gyroscope,) = _records(imu, {'"gyroscope"': ("timestamp", "gyroscope")}).values()
        yaw = yaw_from_gyroscope(imu, Series(gyroscope[:, 0], gyroscope[:, 2]))
    track = make_gaze(path, Series(gaze[:, 0], vector_deg(gaze[:, 1], gaze[:, 3])), yaw)
    return GazeFile("Tobii Pro Glasses 3", track, (path, *filter(None, [imu])), 0.0)


def _records(path: Path, kinds: Mapping[str, tuple[str, ...]]) -> dict[str, Real]:
    """For the JSON lines that contain each text, the numbers under some keys: the time first, and a vector last.

    Most of a file is of no use here, and picking the numbers out is several times faster than parsing it all.
    """

    def pick(piece: bytes) -> list[Real]:
        lines = pl.read_lines(piece).to_series()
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

    *plain, last = keys
    columns = [after(key, ": }\r", ",") for key in plain]
    if last == "vts":
        columns.append(after(last, ": }\r", ","))
    else:
        vector = after(last, ": [", "]").str.splitn(",", 3)
        columns += [vector.struct[axis].str.strip_chars() for axis in range(3)]
    numbers = (
        lines.to_frame().select(column.cast(pl.Float64).alias(str(n)) for n, column in enumerate(columns)).to_numpy()
    )
    if np.isnan(numbers[:, 0]).any() or np.isinf(numbers).any():
        raise ValueError
    return numbers


def read_pro_lab(path: Path, layout: Layout) -> GazeFile:
    time, side, ahead = PRO_LAB_COLUMNS
    table = _one_recording(
        read_table(path, PRO_LAB_COLUMNS, ("sensor", "recording_name", "gyro_y*", "accelerometer_y*", "event")), layout
    )
    if "sensor" in table:
        eyes = table.has("sensor", "eye tracker")
    else:
        others = [~table.has(name, "") for name in ("gyro_y*", "accelerometer_y*", "event") if name in table]
        eyes = ~table.has(side, "") | ~np.any([np.zeros(len(table), bool), *others], axis=0)
    times = table.ticks(time)
    time_s = times * SECONDS[layout.time_unit or _time_unit(path, table.title(time), times[eyes])]
    yaw = yaw_from_gyroscope(path, Series(time_s, table.numbers("gyro_y*"))) if "gyro_y*" in table else None
    azimuth_deg = vector_deg(table.numbers(side), table.numbers(ahead))
    return GazeFile("Tobii Pro Lab", make_gaze(path, Series(time_s[eyes], azimuth_deg[eyes]), yaw), (path,), 0.0)


def _one_recording(table: Table, layout: Layout) -> Table:
    names = table.distinct("recording_name") if "recording_name" in table else []
    if layout.stream is None and len(names) <= 1:
        return table
    if layout.stream not in names:
        choice = suggest(layout.stream or "", names)
        raise InputError(
            f"{table.path} holds {len(names)} named recording(s). Pick one with --gaze-layout stream=NAME. {choice}"
        )
    return table.where(table.has("recording_name", str(layout.stream)))


def _time_unit(path: Path, title: str, times: Real) -> str:
    """As the header states it, or else the only one that gives a rate that an eye tracker can have."""
    if stated := {"ms": "ms", "μs": "us", "us": "us"}.get(plain_name(title).rpartition("_")[2]):
        return stated
    steps = np.diff(np.unique(times))
    for unit in ("ms", "us"):
        if len(steps) and _TRACKER_RATES_HZ[0] <= 1 / (np.median(steps) * SECONDS[unit]) <= _TRACKER_RATES_HZ[1]:
            return unit
    raise InputError(f"The unit of '{title}' in {path} is ambiguous. State it with --gaze-layout time_unit=ms (or us).")
