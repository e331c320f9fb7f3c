"""Priors over a dictionary's directions. Each takes a gaze angle a frame (NaN: unknown) to (frames, directions)."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gazebeam.dsp.angles import nearest
from gazebeam.dsp.jit import kernel
from gazebeam.gaze.table import GRID_DEG, GazeTable
from gazebeam.types import Integer, Real

Prior: TypeAlias = Callable[[Real], Real]

_UNKNOWN, _NOT_YET = -1, -2  # `nearest` gives the first for NaN


def uniform_prior(azimuth_deg: Real) -> Prior:
    return lambda gaze_deg: np.full((len(gaze_deg), len(azimuth_deg)), 1 / len(azimuth_deg))


def table_prior(azimuth_deg: Real, table: GazeTable) -> Prior:
    """p(θ|φ) for the present gaze (Algorithm 5), and uniform while gaze is unknown."""
    columns = np.vstack([table.talker_given_gaze(azimuth_deg), np.full(len(azimuth_deg), 1 / len(azimuth_deg))])
    return lambda gaze_deg: columns[nearest(GRID_DEG, gaze_deg)]


def histogram_prior(azimuth_deg: Real, frames: int) -> Prior:
    """The histogram of the latest frames' gaze (Algorithm 4). A frame of unknown gaze counts for all directions."""
    recent = np.full(frames, _NOT_YET)
    counts = np.zeros(len(azimuth_deg) + 2, np.int64)  # the last two count _NOT_YET and _UNKNOWN
    counts[_NOT_YET] = frames
    oldest = np.zeros(1, np.int64)
    return lambda gaze_deg: _histograms(nearest(azimuth_deg, gaze_deg), recent, oldest, counts)


@kernel
def _histograms(bins: Integer, recent: Integer, oldest: Integer, counts: Integer) -> Real:
    directions = len(counts) - 2
    shares = np.empty((len(bins), directions))
    for frame in range(len(bins)):
        counts[recent[oldest[0]]] -= 1
        counts[bins[frame]] += 1
        recent[oldest[0]] = bins[frame]
        oldest[0] = (oldest[0] + 1) % len(recent)
        for i in range(directions):
            shares[frame, i] = (counts[i] + counts[_UNKNOWN] / directions) / (len(recent) - counts[_NOT_YET])
    return shares
