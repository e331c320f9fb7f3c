"""Sounds from any level direction, as an array's microphones hear them."""

import numpy as np

from gazebeam.arrays.array import Array, roll_off
from gazebeam.arrays.interpolation import between_directions
from gazebeam.arrays.sphere import mouth_transfer
from gazebeam.dsp.angles import wrap_deg
from gazebeam.dsp.convolution import convolve, convolve_changing
from gazebeam.dsp.covariance import scatter
from gazebeam.dsp.filterbank import size_for
from gazebeam.errors import InputError
from gazebeam.types import Complex, Real

STEP_S = 0.02  # moving sources are placed anew this often
_FINEST_DEG = 0.25
_MARGIN_S = 0.002  # for the ringing of resampled and shifted responses
_LEVEL_BAND_HZ = (200, 4000)


class Head:
    """An array at a scene's rate, scaled so that speech from an average direction keeps its level."""

    def __init__(self, array: Array, rate: int) -> None:
        self.array, self.rate = array, rate
        self.hop = round(STEP_S * rate)
        self._taps = size_for(round((array.responses.shape[-1] / array.rate + _MARGIN_S) * rate))
        self._hz = np.fft.rfftfreq(self._taps, 1 / rate)
        transfer = array.transfer(self._hz) * roll_off(self._hz) * np.exp(-1j * np.pi * _MARGIN_S * self._hz)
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

    def responses_to(self, arrivals: Real, azimuth_deg: Real) -> Real:
        """(sources, directions, taps) of what arrives from fixed directions, as (sources, mics, taps)."""
        size = size_for(arrivals.shape[-1] + self._taps)
        transfer = np.fft.rfft(np.fft.irfft(self._interpolated(azimuth_deg)), size).astype(np.complex64)
        spectra = np.fft.rfft(arrivals, size, norm="ortho")
        return np.fft.irfft((spectra.transpose(2, 0, 1) @ transfer.transpose(2, 0, 1)).transpose(1, 2, 0), norm="ortho")

    def hear_wearer(self, voice: Real) -> Real:
        transfer = self._interpolated(np.zeros(1)) * mouth_transfer(self.array.mics, self._hz)
        return convolve(voice[None], np.fft.irfft(transfer))

    def diffusion(self) -> Real:
        """Filters (mics, mics, taps) that turn independent white noises into a diffuse field of unit level."""
        self._interpolated(np.arange(-180.0, 180, 15))  # the array must go all round
        strengths, shapes = np.linalg.eigh(scatter(self._transfer) / len(self._transfer))
        root = (shapes * np.sqrt(np.maximum(strengths, 0))[:, None]) @ shapes.conj().transpose(0, 2, 1)
        return np.fft.fftshift(np.fft.irfft(root.transpose(2, 1, 0)), axes=-1)

    def _interpolated(self, azimuth_deg: Real) -> Complex:
        transfer, covered = between_directions(self._transfer, self.array.azimuth_deg, self._hz, azimuth_deg)
        if not covered.all():
            raise InputError(
                f"The scene needs sound from {azimuth_deg[~covered][0]:g}°, where {self.array.name} was not measured. "
                "Use an array that goes all round, or keep the sources within its directions and leave out the room."
            )
        return transfer
