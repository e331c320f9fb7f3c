"""Signs in a recording that its channels or its gaze are not what they are said to be."""

import logging
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.dsp.angles import nearest
from gazebeam.dsp.covariance import scatter
from gazebeam.dsp.filterbank import Analysis, Filterbank
from gazebeam.errors import InputError
from gazebeam.gaze.track import Gaze
from gazebeam.types import Complex, Real

PAIRING_S = 20.0  # of the recording's start
_FRAME_S = 0.016
_LOW_HZ, _MIDDLE_HZ, _HIGH_HZ = (100, 260), (500, 1500), (3000, 6000)
_CLOSE, _APART, _MARGIN = 0.85, 0.5, 0.3
_LEAST_FRAMES = 30
_ABOVE_HISS = 3.0
_MOST_CHANNELS = 8
_CONTINUOUS_DB = 12.0  # between the loud and the quiet tenth of the frames

_MIRROR_S, _SEGMENT_S = 300.0, 0.25
_MIRROR_HZ = (300, 3500)
_ASIDE_DEG = 10.0
_LEAST_SEGMENTS = 24
_GAZE_LAG_S = 0.3
_CLEAR = 2.5  # standard errors


def _sparse_bank(rate: int) -> Filterbank:
    """Frames without overlap, which is all that statistics need."""
    window = Filterbank.root_hann(rate, _FRAME_S).window ** 2
    return Filterbank(rate, window, len(window))


class Pairing(NamedTuple):
    """Each pair of channels' coherence, with every frame counting alike."""

    low: Real  # squared magnitude at 100 to 250 Hz
    middle: Real  # squared real part at 0.5 to 1.5 kHz, which is high only for microphones close together
    high: Real  # squared magnitude at 3 to 6 kHz
    continuous: bool


def measure_pairing(audio: Real, rate: int) -> Pairing | None:
    """None if there is too little sound to tell."""
    bank = _sparse_bank(rate)
    spectra = bank.spectra(audio[: round(PAIRING_S * rate)])
    low, middle, high = (
        spectra[..., slice(*np.searchsorted(bank.frequencies_hz, hz))] for hz in (_LOW_HZ, _MIDDLE_HZ, _HIGH_HZ)
    )
    level = np.linalg.norm(middle, axis=(1, 2)) if len(middle) else np.zeros(0)
    heard = level > 0
    if audio.shape[1] == 2 and len(
        middle
    ):  # then low coherence is the evidence, so it must not be the microphones' hiss
        heard &= np.abs(middle).mean(axis=(1, 2)) > _ABOVE_HISS * np.abs(high).mean(axis=(1, 2))
    if heard.sum() < _LEAST_FRAMES:
        return None
    low, middle, high = (_coherence(band[heard] / level[heard, None, None]) for band in (low, middle, high[..., ::4]))
    quiet, loud = np.percentile(level[level > 0], [10, 90])
    magnitudes = [(np.abs(band) ** 2).mean(axis=0) for band in (low, high)]
    return Pairing(
        magnitudes[0], middle.real.mean(axis=0) ** 2, magnitudes[1], 20 * np.log10(loud / quiet) < _CONTINUOUS_DB
    )


def _coherence(spectra: Complex) -> Complex:
    covariance = scatter(spectra)
    level = np.sqrt(np.einsum("kmm->km", covariance).real) + 1e-30
    return np.asarray(covariance / (level[:, :, None] * level[:, None]))


def two_aids(closeness: Real) -> set[int] | None:
    """The channels on the first one's aid, if the channels plainly form two groups of two or more."""
    count = len(closeness)
    for size in range(1, count - 2) if count <= _MOST_CHANNELS else ():
        for others in combinations(range(1, count), size):
            own = np.isin(range(count), (0, *others))
            same = np.equal.outer(own, own)
            if (across := closeness[~same].max()) < _APART + 0.1 and closeness[same].min() > across + _MARGIN:
                return {0, *others}
    return None


def fitting_mics(pairing: Pairing, array: Array) -> list[str] | None:
    """Names for the channels that fit the audio, if the array's own plainly do not."""
    mics, hz = array.mics, np.linspace(*_MIDDLE_HZ, 9)
    expected = _coherence(array.transfer(hz, _FRAME_S)).real.mean(axis=0) ** 2
    if len(mics) == 2:
        heard, side = pairing.middle[0, 1], mics[0].split("-")[0]
        # Independent noise is not coherent at any frequency, and a talker straight ahead is at all of them.
        if expected[0, 1] > _CLOSE and heard < _APART - 0.1 and pairing.low[0, 1] > _APART:
            return ["left-front", "right-front"]
        if expected[0, 1] < _APART and heard > _CLOSE and pairing.high[0, 1] < 0.7 and pairing.continuous:
            return [f"{side}-front", f"{side}-rear"]
        return None
    assumed, found = two_aids(expected), two_aids(pairing.middle)
    if not assumed or not found or assumed == found or len(assumed) not in (len(found), len(mics) - len(found)):
        return None
    first, second = ([mic for m, mic in enumerate(mics) if (m in assumed) == own] for own in (True, False))
    first, second = (first, second) if len(first) == len(found) else (second, first)
    return [(first if m in found else second).pop(0) for m in range(len(mics))]


def require_pairing(audio: Real, rate: int, array: Array, named: list[str] | None = None) -> None:
    """`named` is the user's list of channels, if some of them were skipped."""
    if (pairing := measure_pairing(audio, rate)) and (fitting := fitting_mics(pairing, array)):
        value = ",".join(fitting.pop(0) if name in array.mics else name for name in named or array.mics)
        raise InputError(
            f"The audio contradicts the channel order {','.join(array.mics)}: microphones on one ear sound much more "
            f"alike than those across the head. What fits is --mics {value} (check which side is which). "
            "If you are sure of the order, give --no-checks."
        )


class MirrorWatch:
    """Compares the talkers' directions, by the two ears' phases alone, with the gaze and with its mirror image."""

    def __init__(self, rate: int, array: Array, gaze: Gaze) -> None:
        self._bank, self._gaze, self._ears = (bank := _sparse_bank(rate)), gaze, array.references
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


MIRRORED = (
    "THE TALKERS' DIRECTIONS MIRROR THE GAZE, so the beam has probably pointed the wrong way. Either the left and "
    "right channels are swapped (correct --mics), or the gaze is positive to the right (it must be to the left)."
)


def _unit(values: Complex) -> Complex:
    return np.asarray(values / (np.abs(values) + 1e-30), np.complex64)
