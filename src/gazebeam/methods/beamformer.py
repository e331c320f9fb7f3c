"""The thesis's beamformers: a mixture of MVDR beams, whose weights a steering rule gives for each frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from gazebeam.dsp.angles import nearest
from gazebeam.dsp.beams import NO_GAINS, mix_beams, transform
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.lanes import from_planes, to_planes
from gazebeam.dsp.likelihood import BeamPowers, log_likelihood, wiener_gains
from gazebeam.errors import InputError
from gazebeam.gaze.priors import Prior, histogram_prior, table_prior, uniform_prior
from gazebeam.gaze.table import GazeTable
from gazebeam.methods.base import Estimate, Frames, Setup
from gazebeam.methods.lead_in import LeadIn, TalkerGuard, guard_for
from gazebeam.methods.noise import Dictionary, NoiseSettings
from gazebeam.settings import Source
from gazebeam.types import Complex, Integer, Real

_PRIOR_FLOOR = 1e-16  # the "very small number" of §6.2.2
_BIN_HZ = 62.5  # the thesis's; other spacings are weighted to the same evidence a hertz


class BeamSettings(NoiseSettings):
    frame_s: float = Field(0.016, ge=0.002, le=0.03, description="frame length, which is also the delay")
    resolution_deg: float = Field(5.0, ge=0.5, le=90, description="a denser array is thinned to this step")


class FixedSettings(BeamSettings):
    azimuth_deg: float = Field(0.0, ge=-180, le=180, description="where the beam points")


class LikelihoodSettings(BeamSettings):
    window_s: float = Field(0.12, gt=0, le=2, description="span of the likelihood (L = 15 frames)")
    sector_deg: float = Field(180.0, ge=0, le=180, description="talkers are sought this far to each side")


class BayesSettings(LikelihoodSettings):
    sector_deg: float = Field(45.0, ge=0, le=180, description="talkers are sought this far to each side")
    likelihood_factor: float = Field(1.0, ge=0, le=1000, description="weight of the audio: 1 by (4.19), L by (6.19)")
    wiener: bool = Field(False, description="mix Wiener filters (6.10) in place of MVDR beams (6.12)")


class GazePriorSettings(BayesSettings):
    history_s: float = Field(2.0, gt=0, le=600, description="span of the gaze histogram (T = 250 frames)")


class AudioGazeSettings(BayesSettings):
    gaze_table: Source | None = Field(None, description="a file from `train gaze-table`; default: a generic table")


@dataclass(frozen=True)
class Listening:
    """How a beamformer weighs the audio against its prior."""

    window_s: float
    factor: float | None  # None: the likeliest direction takes all
    wiener: bool = False


class Beamformer:
    """Algorithms 3, 4 and 5, which differ only in the prior and in how they listen."""

    def __init__(
        self,
        setup: Setup,
        settings: BeamSettings,
        prior: Callable[[Real, Filterbank], Prior],
        *,
        sector_deg: float = 180,
        listening: Listening | None = None,
    ) -> None:
        self.bank = Filterbank.root_hann(setup.rate, settings.frame_s)
        array = setup.array.thinned(settings.resolution_deg)
        self._directions = np.flatnonzero(np.abs(array.azimuth_deg) <= sector_deg + 0.01)
        if not len(self._directions):
            raise InputError(f"{array.name} has no direction within ±{sector_deg:g}°. Widen sector_deg.")
        self.directions_deg = array.azimuth_deg[self._directions]
        self._settings, self._listening = settings, listening
        self._dictionary = Dictionary(array, self.bank)
        self._references = array.references
        self._measured_bins = int(np.count_nonzero(self.bank.frequencies_hz <= array.rate / 2))
        self._prior = prior(self.directions_deg, self.bank)
        self._guard: TalkerGuard | None = None
        # One frame more than the noise matrix uses overlaps the end of the lead-in.
        self._lead_in = LeadIn(self.bank.frames(settings.lead_in_s) + 1 if setup.noise is None else 0)
        if setup.noise is not None:
            self._learn(self.bank.spectra(setup.noise))

    def process(self, frames: Frames) -> Estimate:
        prior = self._prior(frames.gaze_deg)
        if not self._lead_in.missing:
            return self._steer(frames.spectra, frames.gaze_deg, prior)
        count = self._lead_in.take(frames.spectra)
        untouched = frames.spectra[:count, self._references]
        passed = Estimate(untouched, np.full(count, np.nan), np.full_like(prior[:count], np.nan))
        if not self._lead_in.missing:
            self._end_lead_in(self._lead_in.spectra)
        if count == len(prior):
            return passed
        steered = self._steer(frames.spectra[count:], frames.gaze_deg[count:], prior[count:])
        return Estimate(*map(np.concatenate, zip(passed, steered, strict=True)))

    def _learn(self, noise: Complex) -> None:
        self._beams = self._dictionary.beams(noise, self._directions, self._settings.regularisation)
        if self._listening:
            bins = min(self.bank.estimation_bins, self._measured_bins)
            self._powers = BeamPowers(self._beams.steering, bins, self.bank.frames(self._listening.window_s))

    def _end_lead_in(self, spectra: Complex) -> None:
        self._learn(spectra[:-1])
        if self._listening:
            recent = to_planes(spectra[-self.bank.frames(self._listening.window_s) :])
            self._powers.push(transform(self._beams.whitening, recent))
        if self._settings.check_lead_in:
            self._guard = guard_for(spectra, self._dictionary)

    def _steer(self, spectra: Complex, gaze_deg: Real, prior: Real) -> Estimate:
        beams, listening = self._beams, self._listening
        whitened = transform(beams.whitening, to_planes(spectra))
        posterior, gains = prior, NO_GAINS
        if listening:
            powers = self._powers.push(whitened)
            evidence = log_likelihood(*powers) * (self.bank.rate / self.bank.size / _BIN_HZ)
            posterior = _posterior(evidence, prior, listening.factor)
            if listening.wiener:
                gains = wiener_gains(*powers, spectra.shape[-1])
        out = from_planes(mix_beams(whitened, beams.steering, beams.to_ears, posterior, gains), spectra.shape[-1])
        if self._measured_bins < out.shape[-1]:  # no beam can be formed above the array's band
            out[..., self._measured_bins :] = spectra[:, self._references, self._measured_bins :]
        azimuth_deg = self.directions_deg[posterior.argmax(axis=1)]
        if self._guard:
            self._guard.watch(azimuth_deg, gaze_deg)
        return Estimate(out, azimuth_deg, posterior)


def _posterior(evidence: Real, prior: Real, factor: float | None) -> Real:
    """(6.21), or with no factor (4.20)."""
    if factor is None:
        return _certain(evidence.argmax(axis=1), evidence.shape[1])
    joint = factor * evidence + np.log(prior + _PRIOR_FLOOR)
    posterior: Real = np.exp(joint - joint.max(axis=1, keepdims=True))
    return posterior / posterior.sum(axis=1, keepdims=True)


def _certain(index: Integer, directions: int) -> Real:
    certain: Real = (index[:, None] == np.arange(directions)).astype(float)
    return certain


def _pointing(directions_deg: Real, aim: Callable[[Real], Real]) -> Prior:
    return lambda gaze_deg: _certain(nearest(directions_deg, aim(gaze_deg)), len(directions_deg))


def mvdr_fixed(setup: Setup, settings: FixedSettings) -> Beamformer:
    def aim(gaze_deg: Real) -> Real:
        return np.full(len(gaze_deg), settings.azimuth_deg)

    return Beamformer(setup, settings, lambda directions_deg, _: _pointing(directions_deg, aim))


def mvdr_gaze(setup: Setup, settings: BeamSettings) -> Beamformer:
    """Points ahead while gaze is unknown."""
    return Beamformer(setup, settings, lambda directions_deg, _: _pointing(directions_deg, np.nan_to_num))


def mvdr_ml(setup: Setup, settings: LikelihoodSettings) -> Beamformer:
    listening = Listening(settings.window_s, None)
    return Beamformer(setup, settings, _uniform, sector_deg=settings.sector_deg, listening=listening)


def bayes_uniform(setup: Setup, settings: BayesSettings) -> Beamformer:
    return _bayesian(setup, settings, _uniform)


def bayes_gaze_prior(setup: Setup, settings: GazePriorSettings) -> Beamformer:
    def prior(directions_deg: Real, bank: Filterbank) -> Prior:
        return histogram_prior(directions_deg, bank.frames(settings.history_s))

    return _bayesian(setup, settings, prior)


def bayes_audio_gaze(setup: Setup, settings: AudioGazeSettings) -> Beamformer:
    table = GazeTable.read(settings.gaze_table) if settings.gaze_table else GazeTable.generic()
    return _bayesian(setup, settings, lambda directions_deg, _: table_prior(directions_deg, table))


def _bayesian(setup: Setup, settings: BayesSettings, prior: Callable[[Real, Filterbank], Prior]) -> Beamformer:
    listening = Listening(settings.window_s, settings.likelihood_factor, settings.wiener)
    return Beamformer(setup, settings, prior, sector_deg=settings.sector_deg, listening=listening)


def _uniform(directions_deg: Real, _: Filterbank) -> Prior:
    return uniform_prior(directions_deg)
