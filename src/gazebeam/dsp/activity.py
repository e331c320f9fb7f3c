"""When a clean voice is active: the thesis's Algorithms 2 and 6."""

import numpy as np

from gazebeam.dsp.filterbank import Filterbank
from gazebeam.types import Integer, Mask, Real

SILENCE, OVERLAP = -1, -2  # the states S₀ and S₃; the others are the index of the one who talks
_LEVEL_FRAME_S = 0.016
_LEVEL_RANGE_DB = 40
_STATE_RANGE_DB = 42


def frame_energies(signal: Real, size: int) -> Real:
    """The energy of each whole frame, without overlap."""
    frames = signal[: len(signal) // size * size].reshape(-1, size)
    energies: Real = np.einsum("fn,fn->f", frames, frames)
    return energies


def active(energies: Real, range_db: float = _LEVEL_RANGE_DB) -> Mask:
    """Which frames (first axis) lie within a range of the loudest."""
    return np.asarray(energies > energies.max(axis=0, initial=0) * 10 ** (-range_db / 10))


def active_power(signal: Real, rate: int) -> float:
    """Energy over the number of samples with speech, (5.2) by Algorithm 2."""
    size = round(_LEVEL_FRAME_S * rate)
    energies = frame_energies(signal, size)
    return float(energies.sum(dtype=float) / max(1, size * np.count_nonzero(active(energies))))


def voice_states(talkers: Real, bank: Filterbank) -> Integer:
    """Algorithm 6 for any number of clean (samples, talkers): who talks alone in each frame, SILENCE or OVERLAP."""
    padded = np.pad(talkers**2, ((bank.size - bank.hop, bank.size), (0, 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, bank.size, axis=0)[:: bank.hop]
    speaking = active(np.einsum("ftn,n->ft", frames, bank.window**2), _STATE_RANGE_DB)
    count = speaking.sum(axis=1)
    return np.select([count == 0, count == 1], [SILENCE, speaking.argmax(axis=1)], OVERLAP)
