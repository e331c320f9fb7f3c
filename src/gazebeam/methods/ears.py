"""Which microphone an ear hears where no beam is formed: its front one or, while that is dead, the next best."""

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.dsp.faults import DEAD, FAULT_BAND_HZ, find_faults
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.jit import lean_kernel
from gazebeam.methods.outputs import Filter
from gazebeam.types import Complex, Integer, Mask, Real

_SAMPLED_EVERY_S = 0.025  # frames that overlap say little more, and would cost time
_SAMPLES_A_VERDICT = 4  # so a verdict rests on 0.1 s


def fault_band(bank: Filterbank) -> slice:
    return slice(*map(int, np.searchsorted(bank.frequencies_hz, FAULT_BAND_HZ)))


def stand_ins(array: Array, working: Mask) -> Integer:
    """(..., mics) to (..., ears): the ear's own reference, else another on its aid, else one on the other aid."""
    chosen = []
    for reference, side in zip(array.references, array.ears, strict=True):
        own_aid = [m for m, name in enumerate(array.mics) if name.startswith(side)]
        preferred = np.array([reference, *own_aid, *array.references, *range(len(array.mics))])
        chosen.append(preferred[working[..., preferred].argmax(axis=-1)])
    return np.stack(chosen, axis=-1)


class DeadMicrophones:
    """Watches a stream. A microphone that fails, or that comes back, is noticed within 0.2 s."""

    def __init__(self, bank: Filterbank, mics: int) -> None:
        band = fault_band(bank)
        self._band = (band.start, band.stop)
        self._every = bank.frames(_SAMPLED_EVERY_S)
        self._covariance = np.zeros((mics, mics))
        self._faults = np.zeros(mics, np.int64)
        self._seen = 0
        self._some_are_dead = False

    def push(self, spectra: Complex) -> Mask | None:
        """(frames, mics): which are dead. None stands for none at all, which is the usual case."""
        seen = self._seen
        self._seen += len(spectra)
        if not self._some_are_dead and -seen % self._every >= len(spectra):  # no frame is sampled, so nothing changes
            return None
        dead = np.empty(spectra.shape[:2], bool)
        self._some_are_dead = _watch(spectra, self._band, seen, self._every, self._covariance, self._faults, dead) > 0
        return dead if self._some_are_dead else None


class Ears:
    """The unprocessed sound of each ear."""

    def __init__(self, array: Array, bank: Filterbank) -> None:
        self._array = array
        self._references = np.array(array.references)
        self._dead = DeadMicrophones(bank, len(array.mics))

    def front(self, spectra: Complex) -> Complex:
        return spectra.take(self._references, axis=1)

    def filter(self, spectra: Complex) -> Filter:
        """What picks each ear's microphone in these frames."""
        if (dead := self._dead.push(spectra)) is None:
            return self.front
        chosen = stand_ins(self._array, ~dead)[..., None]
        return lambda sound: np.take_along_axis(sound, chosen, axis=1)


@lean_kernel
def _watch(
    spectra: Complex, band: tuple[int, int], seen: int, every: int, covariance: Real, faults: Integer, dead: Mask
) -> int:
    frames, mics, _ = spectra.shape
    count = 0
    for frame in range(frames):
        sample, between = divmod(seen + frame, every)
        if not between:
            for m in range(mics):
                for n in range(m + 1):
                    product = np.float32(0)
                    for k in range(np.uint64(band[0]), np.uint64(band[1])):
                        product += (spectra[frame, m, k] * spectra[frame, n, k].conjugate()).real
                    covariance[m, n] = product + (covariance[m, n] if sample % _SAMPLES_A_VERDICT else 0)
            if sample < _SAMPLES_A_VERDICT or (sample + 1) % _SAMPLES_A_VERDICT == 0:  # at the start, judge at once
                find_faults(covariance, faults)
        for m in range(mics):
            dead[frame, m] = faults[m] == DEAD
            count += dead[frame, m]
    return count
