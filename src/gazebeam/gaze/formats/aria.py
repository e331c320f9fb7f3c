"""Project Aria's eye gaze. Its yaw is positive to the left. Time 0 is the first gaze sample."""

from pathlib import Path

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.tables import read_table
from gazebeam.gaze.formats.base import GazeFile, Series, make_gaze
from gazebeam.gaze.layout import Layout

COLUMNS = ("tracking_timestamp_us",)
_BOTH, _EYES = "yaw_rads_cpf", ("left_yaw_rads_cpf", "right_yaw_rads_cpf")
_VALID = ("left_eye_valid", "right_eye_valid")


def read_aria(path: Path, layout: Layout) -> GazeFile:
    table = read_table(path, COLUMNS, (_BOTH, *_EYES, *_VALID))
    if _BOTH in table:
        yaw = table.numbers(_BOTH)
    elif all(eye in table for eye in _EYES):
        yaw = np.arctan(np.mean([np.tan(table.numbers(eye)) for eye in _EYES], axis=0))
    else:
        raise InputError(f"{path} is from Project Aria, but has no gaze. Give general_eye_gaze.csv.")
    for name in filter(table.__contains__, _VALID):
        yaw[~table.flags(name)] = np.nan
    time_us = table.ticks(COLUMNS[0])
    return GazeFile("Project Aria", make_gaze(path, Series((time_us - time_us.min()) / 1e6, np.degrees(yaw))), (path,))
