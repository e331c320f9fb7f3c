"""Microphones as worn, which differ a little from the day on which they were measured."""

from typing import NamedTuple

import numpy as np

from gazebeam.arrays.body import SPEED_OF_SOUND_M_S, delay_spectrum
from gazebeam.dsp.minimum_phase import minimum_phase
from gazebeam.scenes.settings import Worn
from gazebeam.types import Complex, Real

_KNOTS_HZ = 250.0 * 2 ** np.arange(7)  # the gain error takes a new value every octave


class MicErrors(NamedTuple):
    gain_db: Real  # (mics, knots)
    shift_m: Real  # (mics, 3)

    def gain(self, hz: Real) -> Complex:
        """(mics, bins) on a real FFT's grid. It has minimum phase, as a microphone's own response nearly has."""
        octaves = np.log2(np.maximum(hz, 1))
        gain_db = np.array([np.interp(octaves, np.log2(_KNOTS_HZ), own) for own in self.gain_db])
        return minimum_phase(gain_db)

    def transfer(self, arrival: Real, hz: Real) -> Complex:
        """The factor on sound from the unit vectors (directions, 3): (directions, mics, bins)."""
        return delay_spectrum(-arrival @ self.shift_m.T / SPEED_OF_SOUND_M_S, hz) * self.gain(hz)


def draw_errors(worn: Worn, mics: int, rng: np.random.Generator) -> MicErrors:
    """Half of the gain error's variance is the same at all frequencies."""
    gain_db = (rng.normal(size=(mics, 1)) + rng.normal(size=(mics, len(_KNOTS_HZ)))) * worn.gain_error_db / np.sqrt(2)
    return MicErrors(gain_db, rng.normal(size=(mics, 3)) * worn.position_error_mm / 1000)
