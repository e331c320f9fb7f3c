"""Whether the channels that sound alike are those said to share an aid."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.dsp.covariance import scatter
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.errors import InputError
from gazebeam.types import Complex, Real

PAIRING_S = 20.0  # of the recording's start
_FRAME_S = 0.016
_LOW_HZ, _MIDDLE_HZ, _HIGH_HZ = (100, 260), (500, 1500), (3000, 6000)
_CLOSE, _APART, _MARGIN = 0.85, 0.5, 0.3
_LEAST_FRAMES = 30
_ABOVE_HISS = 3.0
_MOST_CHANNELS = 8
_CONTINUOUS_DB = 12.0  # between the loud and the quiet tenth of the frames


class Pairing(NamedTuple):
    """Each pair of channels' coherence, with every frame counting alike."""

    low: Real  # squared magnitude at 100 to 250 Hz
    middle: Real  # squared real part at 0.5 to 1.5 kHz, which is high only for microphones close together
    high: Real  # squared magnitude at 3 to 6 kHz
    continuous: bool


def measure_pairing(audio: Real, rate: int) -> Pairing | None:
    """None if there is too little sound to tell."""
    bank = Filterbank.sparse(rate, _FRAME_S)
    spectra = bank.spectra(audio[: round(PAIRING_S * rate)])
    low, middle, high = (
        spectra[..., slice(*np.searchsorted(bank.frequencies_hz, hz))] for hz in (_LOW_HZ, _MIDDLE_HZ, _HIGH_HZ)
    )
    level = np.linalg.norm(middle, axis=(1, 2)) if len(middle) else np.zeros(0)
    heard = level > 0
    if audio.shape[1] == 2 and len(middle):  # low coherence is then the evidence, so it must not come from hiss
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
