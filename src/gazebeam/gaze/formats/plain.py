"""The plain gaze table, and any other table whose layout the user gives."""

from pathlib import Path

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.table_output import number_writer
from gazebeam.files.tables import plain_name, read_table
from gazebeam.gaze.formats.base import GazeFile, Series, make_gaze
from gazebeam.gaze.layout import SECONDS, Layout
from gazebeam.gaze.track import Gaze
from gazebeam.types import Real

COLUMNS = ("time_s", "azimuth_deg")


def read_plain(path: Path, layout: Layout) -> GazeFile:
    table = read_table(path, COLUMNS, ("head_yaw_deg",))
    time_s, azimuth_deg = table.filled_numbers("time_s"), table.numbers("azimuth_deg")
    for row in np.flatnonzero(np.abs(azimuth_deg) > 360)[:1]:
        raise table.error(row, f"{azimuth_deg[row]:g} is no azimuth in degrees. Leave a lost sample's cell empty.")
    yaw = Series(time_s, table.numbers("head_yaw_deg")) if "head_yaw_deg" in table else None
    return GazeFile("plain table", make_gaze(path, Series(time_s, azimuth_deg), yaw), (path,), in_step=True)


def read_described(path: Path, layout: Layout) -> GazeFile:
    if not layout.time or not layout.time_unit:
        raise InputError(f"The layout of {path} must name its time column and unit, such as time=t,time_unit=ms.")
    flags = [name for name in (layout.valid, layout.blink) if name]
    table = read_table(
        path, [plain_name(name) for name in (layout.time, *layout.gaze_columns, *layout.yaw_columns, *flags)]
    )

    def column(name: str) -> Real:
        return table.flags(plain_name(name)).astype(float) if name in flags else table.numbers(plain_name(name))

    times = table.filled_numbers if layout.time_unit == "s" else table.ticks
    time_s = times(plain_name(layout.time)) * SECONDS[layout.time_unit]
    yaw = Series(time_s, layout.yaw_deg(column)) if layout.yaw_columns else None
    return GazeFile("table with a layout", make_gaze(path, Series(time_s, layout.gaze_deg(column)), yaw), (path,))


def write_gaze(path: Path, gaze: Gaze) -> None:
    columns = {"time_s": gaze.time_s.round(6), "azimuth_deg": gaze.azimuth_deg.round(3)}
    if gaze.head_yaw_deg is not None:
        columns["head_yaw_deg"] = gaze.head_yaw_deg.round(3)
    with number_writer(path, list(columns)) as write:
        write(np.column_stack(list(columns.values())))
