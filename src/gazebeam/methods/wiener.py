"""Woodruff and Wang's methods: a single filter for both ears (2), and a beam for each ear with a post-filter (3)."""

from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from gazebeam.dsp.activity import SILENCE, voice_states
from gazebeam.dsp.angles import ahead_if_unknown, nearest
from gazebeam.dsp.covariance import scatter
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.simd.planes import to_planes
from gazebeam.errors import InputError
from gazebeam.methods.base import Estimate, Frames, Setup, Truth
from gazebeam.methods.beams import Beams
from gazebeam.methods.directions import certain
from gazebeam.methods.ears import Ears
from gazebeam.methods.estimators import FRAME_S
from gazebeam.methods.lead_in import AfterLeadIn
from gazebeam.methods.noise import Dictionary, NoiseField, NoiseSettings
from gazebeam.methods.post_filter import GainSettings, Kind, PostFilter, PostFilterSettings
from gazebeam.methods.snr import Looks, four_mics
from gazebeam.types import Complex, Integer

_RESOLUTION_DEG = 5.0
_LEAST_NOISE_S = 0.1
_NO_LOOK = np.empty(0, int)


class SingleFilter:
    """One real gain for both ears, which leaves their differences as they are."""

    def __init__(self, kind: Kind, setup: Setup, settings: GainSettings) -> None:
        self.bank = Filterbank.hamming(setup.rate, FRAME_S)
        self.directions_deg = np.empty(0)
        self.post_filter = PostFilter(kind, settings, setup.array, self.bank)
        self._ears = Ears(setup.array, self.bank)

    def unfiltered(self, spectra: Complex, look: Integer) -> Complex:
        return self._ears.front(spectra)

    def process(self, frames: Frames) -> Estimate:
        return Estimate(self.post_filter.after(self._ears.filter(frames.spectra), frames.spectra, _NO_LOOK))


class MultichannelSettings(GainSettings, NoiseSettings):
    follow_gaze: bool = Field(True, description="steer by gaze where it is known, and else ahead")
    ideal: bool = Field(True, description="in a simulated study, take the target and the noise from the truth")


class MultichannelFilter(AfterLeadIn):
    """Each ear's beam uses its own two microphones and the other side's front one."""

    def __init__(self, kind: Kind, setup: Setup, settings: MultichannelSettings) -> None:
        left_front, left_rear, right_front, right_rear = four_mics(setup.array)
        self._mics_by_ear = ([left_front, left_rear, right_front], [right_front, right_rear, left_front])
        self._kind = kind
        self._settings = settings
        PostFilterSettings(post_filter=kind, model=settings.model).check_post_filter(setup.array)
        self.directions_deg = np.empty(0)
        bank = Filterbank.hamming(setup.rate, FRAME_S)
        dictionary = Dictionary(setup.array.thinned(_RESOLUTION_DEG), bank)
        self._ideal = ideal_looks(setup.truth, bank) if setup.truth and settings.ideal else None
        known = None
        if self._ideal:  # then the only look is the estimated g, which has no azimuth
            single = replace(dictionary.array, azimuth_deg=np.full(1, np.nan), rate=setup.rate)
            dictionary = Dictionary(single, bank, self._ideal.target)
            known = NoiseField.exact(self._ideal.noise)
        super().__init__(setup, settings, dictionary, known)

    def learn(self, field: NoiseField) -> None:
        dictionary = self.dictionary
        self._beams = [Beams(dictionary, field, among=mics, ear=ear) for ear, mics in enumerate(self._mics_by_ear)]
        looks = self._ideal or Looks(dictionary.transfer, field.measured)
        array_gain = np.concatenate([beams.array_gain for beams in self._beams], axis=1)
        self.post_filter = PostFilter(self._kind, self._settings, dictionary.array, self.bank, looks, array_gain)

    def unfiltered(self, spectra: Complex, look: Integer) -> Complex:
        """The MVDR beams."""
        planes = to_planes(spectra)
        chosen = certain(look, len(self.dictionary.transfer))
        return np.concatenate([beams.mix(spectra, planes, chosen) for beams in self._beams], axis=1)

    def steer(self, frames: Frames) -> Estimate:
        azimuth_deg = self.dictionary.array.azimuth_deg
        look = np.maximum(nearest(azimuth_deg, ahead_if_unknown(frames.gaze_deg) * self._settings.follow_gaze), 0)
        filters = self.post_filter.after(partial(self.unfiltered, look=look), frames.spectra, look)
        return Estimate(filters, azimuth_deg[look])


def ideal_looks(truth: Truth, bank: Filterbank) -> Looks:
    """Φvv from the mixture's noise-only frames; g and φxx from the principal eigenvector of Φyy − Φvv (§2.1, §4)."""
    spectra = bank.spectra(truth.speech + truth.noise)
    silent = voice_states(truth.talkers, bank)[: len(spectra)] == SILENCE
    if min(silent.sum(), (~silent).sum()) < bank.frames(_LEAST_NOISE_S):
        raise InputError(
            f"Ideal statistics need {_LEAST_NOISE_S} s without speech. Add a lead-in, or set ideal = false."
        )
    noise, mixture = (scatter(spectra[frames]) / frames.sum() for frames in (silent, ~silent))
    strengths, shapes = np.linalg.eigh(mixture - noise)
    snr = np.maximum(strengths[:, -1], 0) / np.maximum(np.einsum("kmm->k", noise).real, 1e-30)
    return Looks(shapes[None, :, :, -1].transpose(0, 2, 1), noise, snr)
