"""The directions, bins and bands that attend works on. The networks' sizes follow from them, so they are fixed."""

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.planes import padded
from gazebeam.types import Real

FRAME_S = 0.016
BINS = padded(136)  # room for 0 to 8 kHz at every rate; the bins that are left over hold zeros

# The tracker's cells: a ring of level directions, and then the wearer's own mouth.
RING = 48
STEP_DEG = 360 / RING
WEARER = RING
CELLS = RING + 1
DIRECTIONS_DEG = -180 + STEP_DEG * np.arange(RING)
FRAMES_A_STEP = 2  # of the tracker

# The bands in which the sound is compared with each direction, in bins: edges at 0.5, 1.5, 3 and 6 kHz.
FIT_EDGES = np.array([0, 8, 24, 48, 96])
FIT_BINS = int(FIT_EDGES[-1])
FIT_BANDS = len(FIT_EDGES) - 1

# The periods among which a voice's pitch is sought, from 400 down to 70 Hz, and the bins in which it is: up to 3 kHz.
PERIODS_S = 0.0025 + 0.000125 * np.arange(96)
PITCH_BINS = 48

# The mixer's bands.
BAND_CENTRES_HZ = 62.5 * np.array([
    0, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 23, 26, 29,
    32, 36, 40, 44, 49, 54, 60, 66, 73, 80, 88, 96, 104, 112, 120, 128
])  # fmt: skip
BANDS = len(BAND_CENTRES_HZ)


def band_weights(frequencies_hz: Real) -> Real:
    """(BANDS, frequencies): triangles that add up to 1 at each frequency."""
    return np.array([np.interp(frequencies_hz, BAND_CENTRES_HZ, one) for one in np.eye(BANDS)], np.float32)


@subkernel
def beside(cell: int, steps: int) -> int:
    """The cell that lies up to a whole turn further round the ring."""
    moved = cell + steps
    return moved + RING * (moved < 0) - RING * (moved >= RING)


@subkernel
def nearest_cell(place: float) -> int:
    """On the ring, for any number of cells from the first."""
    return int(np.rint(place) % RING) % RING  # the second keeps even a NaN within the arrays


@subkernel
def cells_apart(a: float, b: float) -> float:
    """The shorter way round the ring."""
    return float(abs(a - b - RING * np.rint((a - b) / RING)))
