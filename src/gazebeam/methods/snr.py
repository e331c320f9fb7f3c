"""Estimates of the input SNR φxx/φvv (Woodruff and Wang, §3 and §4.2).

Each is called with (frames, mics, bins) spectra and each frame's look, and returns (frames, estimation bins).
"""

from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import DEFAULT_MICS, Array
from gazebeam.arrays.body import SPEED_OF_SOUND_M_S
from gazebeam.dsp import cues
from gazebeam.dsp.angles import nearest
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.noise_floor import NoiseFloor
from gazebeam.dsp.simd.band_networks import BandNetworks
from gazebeam.errors import InputError
from gazebeam.methods.ears import DeadMicrophones
from gazebeam.methods.estimators import Estimators, bands_of
from gazebeam.types import Complex, Integer, Real

SMOOTHING_S = 0.02  # of (4)
FLOOR_S = 0.5
_LONG_TERM_S = 10.0
_LARGEST_LOGIT = 20.0
_SPACING_BAND_HZ = np.arange(500, 2001, 100.0)
_SPACING_RANGE_M = (0.004, 0.05)
_TINY = np.float32(1e-30)


class Looks(NamedTuple):
    """What is known of the target, for each direction that may be looked in, and of the noise."""

    target: Complex  # g up to a factor, (looks, mics, bins)
    noise: Complex  # Φvv, (bins, mics, mics)
    snr: Real | None = None  # the long-term φxx/φvv, (bins,)


def four_mics(array: Array) -> list[int]:
    if missing := [mic for mic in DEFAULT_MICS if mic not in array.mics]:
        raise InputError(
            f"This method needs the microphones {', '.join(DEFAULT_MICS)}, but {array.name} is used without "
            f"{', '.join(missing)}. Name the channels with --mics, or use wiener-ste or a beamformer."
        )
    return [array.mics.index(mic) for mic in DEFAULT_MICS]


class Features:
    """The feature sets of a stream. That of "dir-doa" is the deviations from which the similarities are made."""

    def __init__(self, array: Array, bank: Filterbank, looks: Looks | None) -> None:
        mics = four_mics(array)
        bins = bank.estimation_bins
        wavenumber = 2 * np.pi * np.maximum(bank.frequencies_hz[:bins], 1) / SPEED_OF_SOUND_M_S
        kd = _spacing_m(array.select(DEFAULT_MICS)) * wavenumber
        self._pairs = cues.PairFeatures(mics, kd, _keep(bank, SMOOTHING_S))
        if looks:
            target = looks.target[:, mics, :bins]
            noise = looks.noise[:bins, mics][..., mics].transpose(1, 2, 0)
            matrices = np.broadcast_arrays(target[:, :, None] * target[:, None].conj(), noise)
            self._expected = np.concatenate([cues.differences(matrix) for matrix in matrices], axis=1)

    def push(self, spectra: Complex) -> None:
        self._features = self._pairs.push(spectra)

    def of(self, name: str, look: Integer) -> Real:
        """(frames, features, bins), for the frames last pushed."""
        if name in cues.ROWS:
            return self._features[:, cues.ROWS[name]]
        return cues.deviations(self.of("imd", look), self._expected[look])


class LearnedSnr:
    """R/(1 − R), where R is the output of each band's network."""

    def __init__(self, name: str, model: Estimators, array: Array, bank: Filterbank, looks: Looks | None) -> None:
        self._name = name
        self._features = Features(array, bank, looks)
        bands = bands_of(bank.frequencies_hz[: bank.estimation_bins])
        self._networks = BandNetworks(*(weights[bands] for weights in model.networks[name]))
        self._variance = model.variance[:, bands].astype(np.float32)
        self._dead = DeadMicrophones(bank, len(array.mics))
        self._mics = four_mics(array)

    def __call__(self, spectra: Complex, look: Integer) -> Real:
        self._features.push(spectra)
        features = self._features.of(self._name, look)
        if self._name == "dir-doa":
            features = cues.similarities(features, self._variance)
        logits = self._networks.logits(features, _LARGEST_LOGIT)
        # A dead microphone makes all sound look diffuse, and the filter would remove it. So all sound passes then.
        if (dead := self._dead.push(spectra)) is not None:
            logits[dead[:, self._mics].any(axis=1)] = _LARGEST_LOGIT
        return np.exp(logits, out=logits)


class TrackedSnr:
    """The paper's "ste": the short-term power over the tracked noise floor, less 1."""

    def __init__(self, array: Array, bank: Filterbank) -> None:
        self._bins = bank.estimation_bins
        self._floor = NoiseFloor(len(array.mics) * self._bins, bank.hop_s, FLOOR_S)
        self._smoother = cues.Smoother((self._bins,), _keep(bank, SMOOTHING_S))

    def __call__(self, spectra: Complex, look: Integer) -> Real:
        power = _power(spectra[..., : self._bins])
        noise = self._floor.push(power.reshape(len(power), -1)).reshape(power.shape)
        return _excess(self._smoother.push(power.sum(axis=1)), noise.sum(axis=1))


class LongTermSnr:
    """The paper's "lte": the known long-term SNR or, on a recording, the last seconds over the noise estimate."""

    def __init__(self, bank: Filterbank, looks: Looks) -> None:
        self._bins = bins = bank.estimation_bins
        self._known = None if looks.snr is None else looks.snr[:bins].astype(np.float32)
        self._noise = np.einsum("kmm->k", looks.noise[:bins]).real.astype(np.float32)
        self._smoother = cues.Smoother((bins,), _keep(bank, _LONG_TERM_S))
        self._weight = cues.Smoother((1,), _keep(bank, _LONG_TERM_S))  # how far the smoother has filled

    def __call__(self, spectra: Complex, look: Integer) -> Real:
        if self._known is not None:
            return np.broadcast_to(self._known, (len(spectra), self._bins))
        power = self._smoother.push(_power(spectra[..., : self._bins]).sum(axis=1))
        return _excess(power / self._weight.push(np.ones((len(power), 1))), self._noise)


def _keep(bank: Filterbank, time_constant_s: float) -> float:
    return float(np.exp(-bank.hop_s / time_constant_s))


def _power(spectra: Complex) -> Real:
    return np.asarray(spectra.real**2 + spectra.imag**2)


def _excess(power: Real, noise: Real) -> Real:
    return np.asarray(np.maximum(power - noise, 0) / (noise + 1e-9 * power + _TINY))


def _spacing_m(array: Array) -> Real:
    """Each aid's spacing as sound from ahead or behind meets it, (2, 1): the d that makes such a wave's ψ zero."""
    transfer = array.transfer(_SPACING_BAND_HZ)[nearest(array.azimuth_deg, [0, 180])]
    delay_s = np.abs(np.angle(transfer[:, ::2] * transfer[:, 1::2].conj())) / (2 * np.pi * _SPACING_BAND_HZ)
    return np.asarray(np.clip(SPEED_OF_SOUND_M_S * delay_s.mean(axis=(0, 2))[:, None], *_SPACING_RANGE_M))
