"""Transfer functions between measured directions."""

import numpy as np

from gazebeam.dsp.angles import wrap_deg
from gazebeam.types import Complex, Mask, Real

_WIDEST_GAP_DEG = 46.0
_LAG_OVERSAMPLING = 8


def between_directions(transfer: Complex, measured_deg: Real, hz: Real, wanted_deg: Real) -> tuple[Complex, Mask]:
    """Blends of the two neighbouring directions, aligned in time first so that they do not comb.

    `transfer` is (directions, mics, bins) on the even grid `hz`. In a gap too wide to bridge, the nearer neighbour
    stands in, and the second result is false.
    """
    measured_deg, order = np.unique(wrap_deg(measured_deg), return_index=True)
    transfer, wanted_deg = transfer[order], wrap_deg(wanted_deg)
    high = np.searchsorted(measured_deg, wanted_deg, "right") % len(measured_deg)
    gap_deg = (measured_deg[high] - measured_deg[high - 1]) % 360
    part = (wanted_deg - measured_deg[high - 1]) % 360 / gap_deg
    covered = (gap_deg <= _WIDEST_GAP_DEG) | (part == 0)
    if not part.any():
        return transfer[high - 1], covered
    part = np.where(covered, part, np.rint(part))[:, None, None]
    pairs, pair = np.unique(high, return_inverse=True)
    size = 2 * _LAG_OVERSAMPLING * (len(hz) - 1)
    peak = np.fft.irfft(transfer[pairs] * transfer[pairs - 1].conj(), size).argmax(axis=-1)
    lag_s = ((peak + size // 2) % size - size // 2) / (size * hz[1])
    turn = 2j * np.pi * lag_s[..., None] * hz
    aligned = (1 - part) * transfer[high - 1] + part * (transfer[pairs] * np.exp(turn))[pair]
    return aligned * np.exp(-part * turn[pair]), covered
