"""Gaze in an XDF file, whose streams the user describes. Time 0 is the first gaze sample."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.xdf import Stream, read_stream
from gazebeam.gaze.formats.base import GazeFile, Series, make_gaze
from gazebeam.gaze.layout import Layout, channel_of
from gazebeam.types import Real

_EXAMPLE = "--gaze-layout stream=NAME,azimuth=CHANNEL,unit=deg,positive=left"


def read_xdf(path: Path, layout: Layout, to_time_s: Callable[[Real], Real] | None = None) -> GazeFile:
    """`to_time_s` turns the recorder's clock into the audio's, where the audio is in the same file."""
    eyes = read_stream(path, layout.stream, _EXAMPLE)
    if not layout.gaze_columns:
        channels = ", ".join(label or str(number) for number, label in enumerate(eyes.labels, 1))
        raise InputError(f"Say which channels of '{layout.stream}' hold gaze, as in {_EXAMPLE}. It has: {channels}.")
    clock = to_time_s or (lambda time_s: time_s - eyes.time_s.min())
    yaw = None
    with np.errstate(all="ignore"):
        if layout.yaw_columns:
            head = read_stream(path, layout.yaw_stream, "yaw_stream=NAME") if layout.yaw_stream else eyes
            yaw = Series(clock(head.time_s), layout.yaw_deg(_channels(head, layout.yaw_stream or layout.stream)))
        gaze = Series(clock(eyes.time_s), layout.gaze_deg(_channels(eyes, layout.stream)))
    return GazeFile("XDF", make_gaze(path, gaze, yaw), (path,), in_step=to_time_s is not None)


def _channels(stream: Stream, name: str | None) -> Callable[[str], Real]:
    return lambda channel: stream.values[:, channel_of(channel, stream.labels, f"The stream '{name}'")].astype(float)
