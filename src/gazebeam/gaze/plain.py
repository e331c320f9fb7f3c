"""The plain gaze table: time_s, azimuth_deg and optionally head_yaw_deg."""

from os import PathLike
from pathlib import Path

import numpy as np

from gazebeam.files.tables import read_table, write_table
from gazebeam.gaze.track import Gaze


def read_gaze(path: str | PathLike[str]) -> Gaze:
    """Read a gaze table. Time 0 is the audio's first sample, and an empty cell is a lost sample."""
    table = read_table(Path(path), ("time_s", "azimuth_deg"), ("head_yaw_deg",))
    azimuth_deg = table.numbers("azimuth_deg")
    for row in np.flatnonzero(np.abs(azimuth_deg) > 360)[:1]:
        raise table.error(row, f"{azimuth_deg[row]:g} is no azimuth in degrees. Leave a lost sample's cell empty.")
    yaw_deg = table.numbers("head_yaw_deg") if "head_yaw_deg" in table.columns else None
    if yaw_deg is not None and np.isnan(yaw_deg).all():
        yaw_deg = None
    return Gaze(table.filled_numbers("time_s"), azimuth_deg, yaw_deg)


def write_gaze(path: Path, gaze: Gaze) -> None:
    columns = {"time_s": gaze.time_s.round(6), "azimuth_deg": gaze.azimuth_deg.round(3)}
    if gaze.head_yaw_deg is not None:
        columns["head_yaw_deg"] = gaze.head_yaw_deg.round(3)
    write_table(path, list(columns), np.column_stack(list(columns.values())).tolist())
