"""Pupil Labs' exports. Their gaze is positive to the right. Time 0 is the first gaze sample."""

from pathlib import Path

import numpy as np

from gazebeam.files.tables import find_header, read_table
from gazebeam.gaze.formats.base import GazeFile, Series, beside, make_gaze
from gazebeam.gaze.layout import Layout, vector_deg

CLOUD_COLUMNS = ("timestamp_ns", "azimuth_deg")
CORE_COLUMNS = ("gaze_timestamp", "confidence", "gaze_point_3d_x", "gaze_point_3d_z")
_LEAST_CONFIDENCE = 0.6


def read_cloud(path: Path, layout: Layout) -> GazeFile:
    """Neon and Invisible. Blinks keep their numbers, and only Neon's IMU has a yaw, positive to the left."""
    table = read_table(path, CLOUD_COLUMNS, ("worn", "blink_id"))
    time_ns, azimuth_deg = table.filled_numbers("timestamp_ns"), -table.numbers("azimuth_deg")
    if "worn" in table:
        azimuth_deg[~table.flags("worn")] = np.nan
    if "blink_id" in table:
        azimuth_deg[np.isfinite(table.numbers("blink_id"))] = np.nan
    zero_ns, yaw, imu = time_ns.min(), None, beside(path, "imu.csv")
    if imu and find_header(imu, ("timestamp_ns", "yaw_deg")):
        motion = read_table(imu, ("timestamp_ns", "yaw_deg"))
        yaw = Series((motion.filled_numbers("timestamp_ns") - zero_ns) / 1e9, motion.numbers("yaw_deg"))
    gaze = make_gaze(path, Series((time_ns - zero_ns) / 1e9, azimuth_deg), yaw)
    frames = beside(path, "world_timestamps.csv")
    start_s = (
        (read_table(frames, ("timestamp_ns",)).filled_numbers("timestamp_ns").min() - zero_ns) / 1e9 if frames else None
    )
    return GazeFile("Pupil Neon or Invisible", gaze, (path, *filter(None, [imu, frames])), start_s)


def read_core(path: Path, layout: Layout) -> GazeFile:
    table = read_table(path, CORE_COLUMNS)
    time_s = table.filled_numbers("gaze_timestamp")
    confidence, side, ahead = map(table.numbers, CORE_COLUMNS[1:])
    # A point behind the head is where the two eyes' lines cross when they diverge; the gaze is the other way.
    azimuth_deg = np.where(
        confidence >= _LEAST_CONFIDENCE, -vector_deg(np.where(ahead < 0, -side, side), np.abs(ahead)), np.nan
    )
    gaze = make_gaze(path, Series(time_s - time_s.min(), azimuth_deg))
    frames = beside(path, "world_timestamps.csv")
    start_s = (
        read_table(frames, ("timestamps_seconds",)).filled_numbers("timestamps_seconds").min() - time_s.min()
        if frames
        else None
    )
    return GazeFile("Pupil Core", gaze, (path, *filter(None, [frames])), start_s)
