"""Whether the talkers stand where the gaze's mirror image points."""

import logging

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.dsp.angles import nearest
from gazebeam.dsp.filterbank import Analysis, Filterbank
from gazebeam.gaze.track import Gaze
from gazebeam.types import Complex, Real

_FRAME_S = 0.016
_MIRROR_S, _SEGMENT_S = 300.0, 0.25
_MIRROR_HZ = (300, 3500)
_ASIDE_DEG = 10.0
_LEAST_SEGMENTS = 24
_GAZE_LAG_S = 0.3
_CLEAR = 2.5  # standard errors

MIRRORED = (
    "THE TALKERS' DIRECTIONS MIRROR THE GAZE, so the beam has probably pointed the wrong way. Either the left and "
    "right channels are swapped (correct --mics), or the gaze is positive to the right (it must be to the left)."
)


class MirrorWatch:
    """Compares the talkers' directions, by the two ears' phases alone, with the gaze and with its mirror image."""

    def __init__(self, rate: int, array: Array, gaze: Gaze) -> None:
        self._bank, self._gaze, self._ears = (bank := Filterbank.sparse(rate, _FRAME_S)), gaze, array.references
        self._band = slice(*np.searchsorted(bank.frequencies_hz, _MIRROR_HZ))
        frontal = np.abs(array.azimuth_deg) <= 90
        transfer = array.transfer(bank.frequencies_hz[self._band], _FRAME_S)[frontal]
        self._azimuth_deg = array.azimuth_deg[frontal]
        self._phases = _unit(transfer[:, self._ears[0]] * transfer[:, self._ears[-1]].conj())
        self._analysis, self._room = Analysis(bank, len(self._ears)), round(_MIRROR_S * rate)
        self._cross: list[Complex] = [np.empty((0, transfer.shape[-1]), np.complex64)]

    def hear(self, block: Real) -> None:
        if len(self._ears) == 2 and self._room > 0:
            block = block[: self._room]
            self._room -= len(block)
            left, right = self._analysis.push(block[:, self._ears])[..., self._band].swapaxes(0, 1)
            self._cross.append(left * right.conj())

    def mirrored(self) -> bool:
        cross, span = np.concatenate(self._cross), self._bank.frames(_SEGMENT_S)
        if len(cross) < _LEAST_SEGMENTS * span:
            return False
        level = np.abs(cross) + 1e-30
        standing_out = np.clip(level / np.median(level[::4], axis=0) - 3, 0, 3)  # steady noise has directions too
        fits = ((cross * (standing_out / level)) @ self._phases.conj().T).real
        fits = fits[: len(fits) // span * span].reshape(len(fits) // span, span, fits.shape[1]).mean(axis=1)
        gaze_deg = self._gaze.at((np.arange(len(fits)) + 0.5) * span * self._bank.hop_s + _GAZE_LAG_S)[0]
        fits /= np.abs(fits).max(axis=1, keepdims=True) + 0.5 * np.abs(fits).max(axis=1).mean() + 1e-30
        aside = np.isfinite(gaze_deg) & (np.abs(gaze_deg) >= _ASIDE_DEG)
        if aside.sum() < _LEAST_SEGMENTS or not fits.any():
            return False
        seen, image = (nearest(self._azimuth_deg, sign * gaze_deg[aside]) for sign in (1, -1))

        def preference(values: Real) -> float:
            lead = values[aside, image] - values[aside, seen]
            return float(lead.mean() / (lead.std() + 1e-9) * np.sqrt(len(lead) / 2))  # neighbours are not independent

        # Loud rivals may stand where the mirror image is, but they do not come and go as the gaze moves.
        changing, overall = preference(fits - fits.mean(axis=0)), preference(fits)
        peaks = self._azimuth_deg[fits[aside].argmax(axis=1)]
        found, found_mirrored = (np.mean(np.abs(peaks - sign * gaze_deg[aside]) < _ASIDE_DEG) for sign in (1, -1))
        nobody_there = overall > _CLEAR and found < 0.03 and found_mirrored > 0.5
        return bool((changing > _CLEAR and overall > 0) or nobody_there)

    def warn(self) -> str | None:
        if not self.mirrored():
            return None
        logging.getLogger("gazebeam").warning(MIRRORED)
        return MIRRORED


def _unit(values: Complex) -> Complex:
    return np.asarray(values / (np.abs(values) + 1e-30), np.complex64)
