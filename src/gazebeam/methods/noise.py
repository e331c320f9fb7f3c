"""The noise matrix Γ, estimated once from noise alone (thesis (5.12)) and made safe to invert."""

import logging
from typing import NamedTuple

import numpy as np
from pydantic import Field

from gazebeam.arrays.array import Array
from gazebeam.dsp.covariance import loaded, normalised, scatter, whitened_steering, whitener
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.lanes import to_planes
from gazebeam.settings import Settings
from gazebeam.types import Complex, Integer, Real

_LOADING = 1e-7  # keeps Γ invertible, and lies below any microphone's own noise
_DIFFUSE_LOADING = 1e-2  # where nothing is known of the noise, assume noisy microphones
_DIFFUSE_SHARE = 0.3
_GAIN_ERROR = 1e-3
_ENOUGH_S = 0.5  # with less sound than this, the diffuse field fills in
_DEAD_BELOW = 1e-3  # of the strongest microphone's power: head shadow is far less than 30 dB
_COPY_ABOVE = 1 - 1e-5  # squared correlation that two microphones never reach


class NoiseSettings(Settings):
    lead_in_s: float = Field(1.0, ge=0.1, le=30, description="noise alone at the start, used if no noise is given")
    regularisation: float | None = Field(
        None, ge=0, le=10, description="how far to distrust the array; default 1 for the built-in head, else 0"
    )
    check_lead_in: bool = Field(True, description="stop if the lead-in holds the talker whom the beam follows")


class Beams(NamedTuple):
    """MVDR beams for one noise matrix, as the planes that `dsp.beams` applies."""

    whitening: Real  # (usable mics, mics, bins)
    steering: Real  # (directions, usable mics, bins)
    to_ears: Real  # (directions, ears, bins)


class Dictionary:
    """An array's transfer functions on a filterbank's bins."""

    def __init__(self, array: Array, bank: Filterbank) -> None:
        self.array, self.bank = array, bank
        self.transfer = array.transfer(bank.frequencies_hz, bank.size / bank.rate)
        self.diffuse = normalised(scatter(self.transfer))
        self.safe_diffuse = loaded(self.diffuse, _DIFFUSE_LOADING)

    def beams(self, noise: Complex, directions: Integer, regularisation: float | None) -> Beams:
        """Beams to some directions, from (frames, mics, bins) spectra of the noise."""
        array = self.array
        covariance = scatter(noise)
        usable = _usable_mics(covariance[1:].sum(axis=0).real, array.mics)
        heard_s = np.count_nonzero(noise.any(axis=(1, 2))) * self.bank.hop_s
        trust = min(1.0, heard_s / _ENOUGH_S)
        block = np.ix_(range(len(covariance)), usable, usable)
        covariance = trust * normalised(covariance[block]) + (1 - trust) * self.safe_diffuse[block]
        if regularisation is None:
            regularisation = float(array.generic or len(usable) < len(array.mics))
        sides = [array.mics[m].split("-")[0] for m in usable]
        covariance = _regularised(covariance, self.diffuse[block], self.bank.frequencies_hz, sides, regularisation)
        return self.beams_for(covariance, directions, usable)

    def beams_for(self, covariance: Complex, directions: Integer, usable: Integer) -> Beams:
        """Beams to some directions, from the (bins, usable, usable) noise matrix of some microphones."""
        transfer = self.transfer[directions]
        whitening = whitener(loaded(covariance, _LOADING))
        steering, length = whitened_steering(whitening, transfer[:, usable])
        matrix = np.zeros((len(usable), *transfer.shape[1:]), np.complex64)
        matrix[:, usable] = whitening.transpose(1, 2, 0)
        to_ears = transfer[:, self.array.references] / length
        return Beams(*map(to_planes, (matrix, steering, to_ears)))


def _usable_mics(covariance: Real, names: tuple[str, ...]) -> Integer:
    """All but the silent microphones and the copies. They look free of noise, so a beam would use nothing else."""
    power = np.diag(covariance)
    usable: list[int] = []
    for m, name in enumerate(names):
        copied = [n for n in usable if covariance[m, n] ** 2 > _COPY_ABOVE * power[m] * power[n]]
        if power[m] < _DEAD_BELOW * power.max():
            logging.getLogger("gazebeam").warning(f"Channel {m + 1} ({name}) is silent, and is left out.")
        elif copied:
            logging.getLogger("gazebeam").warning(f"Channel {m + 1} ({name}) copies {copied[0] + 1}, and is left out.")
        else:
            usable.append(m)
    return np.array(usable)


def _regularised(
    covariance: Complex, diffuse: Complex, frequencies_hz: Real, sides: list[str], amount: float
) -> Complex:
    """Γ with what a wrong head would add to it. The constants were chosen on `training.heads.random_head`.

    A share of the diffuse field keeps nulls from resting on small differences between the head and the dictionary.
    The two ears then count as less coherent as frequency rises, since a wrong delay between them costs more there.
    """
    khz_squared = (frequencies_hz / 1000) ** 2
    blended = covariance + amount * _DIFFUSE_SHARE * diffuse
    apart = blended * (1 + amount * khz_squared[:, None, None] * np.equal.outer(sides, sides))
    return loaded(apart, amount * _GAIN_ERROR * (1 + khz_squared))
