"""The parametrised Wiener gain of Woodruff and Wang, on the microphones (2) or after a beam (3)."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from gazebeam.arrays.array import Array
from gazebeam.dsp.cues import FEATURE_SETS
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.jit import kernel
from gazebeam.methods.estimators import Estimators
from gazebeam.methods.outputs import Filter
from gazebeam.methods.snr import LearnedSnr, LongTermSnr, Looks, TrackedSnr, four_mics
from gazebeam.settings import Settings, Source
from gazebeam.types import Complex, Integer, Real

Kind = Literal["coh", "diff", "imd", "dir", "dir-doa", "ste", "lte"]


class GainSettings(Settings):
    beta: float = Field(1.0, ge=0, le=1000, description="strength of the Wiener gain SNR/(SNR + beta)")
    model: Source | None = Field(None, description="a file from `train directionality`; default: the shipped one")


class PostFilterSettings(GainSettings):
    post_filter: Kind | None = Field(None, description="follow the beam with: coh, diff, imd, dir, dir-doa, ste or lte")

    def check_post_filter(self, array: Array) -> None:
        """Stop at once, and not after the lead-in, if the microphones or the model will not do."""
        if self.post_filter in FEATURE_SETS:
            four_mics(array)
            Estimators.read(self.model)

    def make_post_filter(self, array: Array, bank: Filterbank, looks: Looks, array_gain: Real) -> "PostFilter | None":
        return PostFilter(self.post_filter, self, array, bank, looks, array_gain) if self.post_filter else None


class PostFilter:
    """`array_gain` is gᴴΓ⁻¹g, (looks, ears or 1, bins): by how much the beam raises the SNR."""

    def __init__(
        self,
        kind: Kind,
        settings: GainSettings,
        array: Array,
        bank: Filterbank,
        looks: Looks | None = None,
        array_gain: Real | None = None,
    ) -> None:
        self._beta = settings.beta
        self._array_gain = None if array_gain is None else array_gain[..., : bank.estimation_bins].copy()
        self._input_snr: Callable[[Complex, Integer], Real]
        if kind == "ste":
            self._input_snr = TrackedSnr(array, bank)
        elif kind == "lte":
            assert looks
            self._input_snr = LongTermSnr(bank, looks)
        else:
            self._input_snr = LearnedSnr(kind, Estimators.read(settings.model), array, bank, looks)

    def snr(self, spectra: Complex, look: Integer) -> Real:
        """At the filter's input, (frames, ears or 1, estimation bins), from the microphones' spectra."""
        snr = self._input_snr(spectra, look)[:, None]
        return snr if self._array_gain is None else snr * self._array_gain[look]

    def after(self, unfiltered: Filter, spectra: Complex, look: Integer) -> Filter:
        """A filter, followed by the gain that these spectra of the microphones call for."""
        snr = self.snr(spectra, look)
        return lambda sound: filtered(unfiltered(sound), snr, self._beta)


def wiener_gain(snr: Real, beta: float, all_bins: int) -> Real:
    """SNR/(SNR + β). Bins above the estimated ones take the mean gain of the top eighth of those."""
    rows = snr.reshape(-1, 1, snr.shape[-1])
    gain = filtered(np.ones((len(rows), 1, all_bins), np.complex64), rows, beta).real
    return np.ascontiguousarray(gain).reshape(*snr.shape[:-1], all_bins)


def filtered(spectra: Complex, snr: Real, beta: float) -> Complex:
    """(frames, ears, bins) times the `wiener_gain` of (frames, ears or 1, estimation bins)."""
    out = np.array(spectra, np.complex64, order="C")
    _apply_gain(np.ascontiguousarray(snr), float(beta), out)
    return out


@kernel
def _apply_gain(snr: Real, beta: float, spectra: Complex) -> None:
    frames, ears, all_bins = spectra.shape
    bins = snr.shape[-1]
    top_bins = bins // 8 or bins
    gain = np.empty(all_bins, np.float32)
    for frame in range(frames):
        for ear in range(ears):
            if ear < snr.shape[1]:  # or else the last ear's gain serves again
                for k in range(bins):
                    gain[k] = snr[frame, ear, k] / (snr[frame, ear, k] + beta) if beta else 1.0
                top = 0.0
                for k in range(bins - top_bins, bins):
                    top += gain[k]
                gain[bins:] = top / top_bins
            for k in range(all_bins):
                x = spectra[frame, ear, k]
                spectra[frame, ear, k] = complex(gain[k] * x.real, gain[k] * x.imag)
