"""Sounds from any level direction, as an array's microphones hear them."""

import numpy as np

from gazebeam.arrays.array import Array, roll_off
from gazebeam.arrays.sphere import mouth_transfer
from gazebeam.dsp.angles import wrap_deg
from gazebeam.dsp.convolution import convolve, convolve_changing
from gazebeam.dsp.covariance import scatter
from gazebeam.dsp.filterbank import size_for
from gazebeam.errors import InputError
from gazebeam.types import Complex, Real

STEP_S = 0.02  # moving sources are placed anew this often
_FINEST_DEG = 0.25
_WIDEST_GAP_DEG = 46.0
_MARGIN_S = 0.002  # for the ringing of resampled and shifted responses
_LEVEL_BAND_HZ = (200, 4000)
_LAG_OVERSAMPLING = 8


class Head:
    """An array at a scene's rate, scaled so that speech from an average direction keeps its level."""

    def __init__(self, array: Array, rate: int) -> None:
        self.array, self.rate = array, rate
        self.hop = round(STEP_S * rate)
        self._taps = size_for(round((array.responses.shape[-1] / array.rate + _MARGIN_S) * rate))
        self._hz = np.fft.rfftfreq(self._taps, 1 / rate)
        self._azimuth_deg, order = np.unique(wrap_deg(array.azimuth_deg), return_index=True)
        transfer = array.transfer(self._hz)[order] * roll_off(self._hz) * self._delay(np.array(_MARGIN_S / 2))
        band = slice(*np.searchsorted(self._hz, _LEVEL_BAND_HZ))
        self._transfer = transfer / np.sqrt(np.mean(np.abs(transfer[:, array.references[0], band]) ** 2))

    def step_times_s(self, samples: int) -> Real:
        """The times at which `hear` needs the directions."""
        return np.arange(samples // self.hop + 2) * self.hop / self.rate

    def hear(self, signals: Real, azimuth_deg: Real) -> Real:
        """(sources, samples) from (sources, steps) directions relative to the head, as (mics, samples)."""
        places, choice = np.unique(np.rint(wrap_deg(azimuth_deg) / _FINEST_DEG), return_inverse=True)
        responses = np.fft.irfft(self._interpolated(places * _FINEST_DEG))
        if (choice == choice[:, :1]).all():
            return convolve(signals, responses[choice[:, 0]])
        return convolve_changing(signals, responses, choice, self.hop)

    def hear_wearer(self, voice: Real) -> Real:
        transfer = self._interpolated(np.zeros(1)) * mouth_transfer(self.array.mics, self._hz)
        return convolve(voice[None], np.fft.irfft(transfer))

    def diffusion(self) -> Real:
        """Filters (mics, mics, taps) that turn independent white noises into a diffuse field of unit level."""
        self._interpolated(np.arange(-180.0, 180, _WIDEST_GAP_DEG / 2))  # the array must go all round
        strengths, shapes = np.linalg.eigh(scatter(self._transfer) / len(self._transfer))
        root = (shapes * np.sqrt(np.maximum(strengths, 0))[:, None]) @ shapes.conj().transpose(0, 2, 1)
        return np.fft.fftshift(np.fft.irfft(root.transpose(2, 1, 0)), axes=-1)

    def _interpolated(self, azimuth_deg: Real) -> Complex:
        """Blends of the two neighbouring responses, aligned in time first so that they do not comb."""
        high = np.searchsorted(self._azimuth_deg, azimuth_deg, "right") % len(self._azimuth_deg)
        gap_deg = (self._azimuth_deg[high] - self._azimuth_deg[high - 1]) % 360
        part = (azimuth_deg - self._azimuth_deg[high - 1]) % 360 / gap_deg
        for index in np.flatnonzero((gap_deg > _WIDEST_GAP_DEG) & (part > 0))[:1]:
            raise InputError(
                f"The scene needs sound from {azimuth_deg[index]:g}°, where {self.array.name} was not measured. "
                "Use an array that goes all round, or keep the sources within its directions and leave out the room."
            )
        pairs, pair = np.unique(high, return_inverse=True)
        size = _LAG_OVERSAMPLING * self._taps
        peak = np.fft.irfft(self._transfer[pairs] * self._transfer[pairs - 1].conj(), size).argmax(axis=-1)
        lag_s = (((peak + size // 2) % size - size // 2) / (_LAG_OVERSAMPLING * self.rate))[pair]
        part = part[:, None, None]
        aligned = (1 - part) * self._transfer[high - 1] + part * self._transfer[high] * self._delay(-lag_s)
        blend: Complex = aligned * self._delay(part[..., 0] * lag_s)
        return blend

    def _delay(self, delay_s: Real) -> Complex:
        return np.exp(-2j * np.pi * delay_s[..., None] * self._hz)
