"""attend as the engine sees it: its settings, and its state prepared for the frame loop."""

import logging
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from gazebeam.arrays.array import Array
from gazebeam.arrays.interpolation import between_directions
from gazebeam.arrays.sphere import mouth_transfer
from gazebeam.dsp.cell_network import build_network
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.simd.planes import to_planes
from gazebeam.dsp.state import handle
from gazebeam.errors import InputError, suggest
from gazebeam.methods.attend.beams import start_beams
from gazebeam.methods.attend.fit import start_fits
from gazebeam.methods.attend.grid import BINS, DIRECTIONS_DEG, FRAME_S, RING
from gazebeam.methods.attend.loop import Fixed, Now, State, run
from gazebeam.methods.attend.microphones import start_microphones
from gazebeam.methods.attend.mixer import start_mixer
from gazebeam.methods.attend.model import Model, read_attend
from gazebeam.methods.attend.noise import start_noise
from gazebeam.methods.attend.parameters import Parameters, allowed_range
from gazebeam.methods.attend.probes import HEARD_BEAMS, Oracle, Probes, Recorded
from gazebeam.methods.attend.steering import start_steering
from gazebeam.methods.attend.tracker import start_tracker
from gazebeam.methods.base import Estimate, Frames, Setup
from gazebeam.settings import Settings, Source, assignments
from gazebeam.types import Complex, Real


class AttendSettings(Settings):
    follow: Literal["conversation", "look"] = Field(
        "conversation", description="keep the wearer's conversation, or only the person looked at"
    )
    latency_ms: float = Field(4.0, ge=2, le=8, description="the algorithmic delay")
    max_attenuation_db: float = Field(
        30.0, ge=0, le=120, description="so much weaker, the bare microphones stay audible"
    )
    model: Source | None = Field(None, description="a file from `train attend`; default: the shipped one")
    parameters: Annotated[dict[str, float], BeforeValidator(assignments)] = Field(
        {}, description="other values for the tuned numbers in attend/parameters.py, by name"
    )

    @field_validator("parameters")
    @classmethod
    def _in_range(cls, values: dict[str, float]) -> dict[str, float]:
        for name, value in values.items():
            if name not in Parameters._fields:
                raise ValueError(f"there is no parameter '{name}'. {suggest(name, Parameters._fields)}")
            least, most = allowed_range(name)
            if not least <= value <= most:
                raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value:g}")
        return values


class Attend:
    def __init__(self, setup: Setup, settings: AttendSettings, model: Model | None = None) -> None:
        self.bank = Filterbank.for_filters(setup.rate, FRAME_S, settings.latency_ms / 1000)
        self.directions_deg: Real = DIRECTIONS_DEG
        model = model or _read(settings)
        self._hears_voices = "wanted" not in model.tracker.untrained
        self.state = _start(setup.array, self.bank, settings, model)
        self._handle = handle(self.state)
        self.probe()
        if setup.noise is not None:  # a head start
            spectra = self.bank.spectra(setup.noise)
            unknown = np.full(len(spectra), np.nan)
            self.process(Frames(spectra, unknown, unknown))

    def probe(self, frames: int = 0, oracle: Oracle | None = None) -> Recorded:
        """Return arrays that the first frames will fill, and tell stages the truth if an oracle is given."""
        tracker, mixer = self.state.tracker.net.shape, self.state.mixer.net.shape
        beams = (HEARD_BEAMS, *self.state.beams.careful.weights.shape)
        sizes = (tracker.features, tracker.cells), (tracker.shared,), (mixer.features, mixer.cells), (mixer.shared,)
        recorded = Recorded(*(np.zeros((frames, *size), np.float32) for size in (*sizes, beams, beams)))
        self._probes = handle(Probes(recorded, oracle or Oracle()))
        return recorded

    def process(self, frames: Frames) -> Estimate:
        count, mics, all_bins = frames.spectra.shape
        planes = to_planes(frames.spectra, BINS, self.state.fixed.bins)
        gaze_deg = np.ascontiguousarray(frames.gaze_deg, float)
        yaw_deg = np.ascontiguousarray(frames.head_yaw_deg, float)
        filters = np.zeros((count, len(self.state.bare), mics, all_bins), np.complex64)
        azimuth_deg = np.empty(count)
        posterior = np.empty((count, RING), np.float32)
        own_voice = np.empty(count)
        run(self._handle, self._probes, planes, gaze_deg, yaw_deg, filters, azimuth_deg, posterior, own_voice)
        if not self._hears_voices:  # then the wearer has what the ring leaves of the posterior
            own_voice = 1 - posterior.sum(axis=1)
        return Estimate(filters, azimuth_deg, posterior, own_voice)


def _read(settings: AttendSettings) -> Model:
    model = read_attend(settings.model)
    retrain = "Train on from it, as 'Training' in docs/attend.md describes"
    if settings.follow == "look" and "follow_look" in model.tracker.untrained:
        raise InputError(f"{settings.model} was not trained for follow=look. {retrain}, or use the shipped model.")
    if "alarm" in model.mixer.untrained:
        logging.getLogger("gazebeam").warning(f"{settings.model} takes alarms for noise. {retrain}, to keep them.")
    return model


def _start(array: Array, bank: Filterbank, settings: AttendSettings, model: Model) -> State:
    parameters = Parameters(**settings.parameters)
    hz = bank.frequencies_hz[: bank.estimation_bins]
    mics = len(array.mics)
    dictionary = cell_dictionary(array, hz)
    partners = aid_partners(array)
    now = Now.numbers()
    now.distrust = 1
    fixed = Fixed(
        parameters,
        hop_s=bank.hop_s,
        bins=len(hz),
        ears=np.array(array.references),
        modelled=bool(array.generic),
        follow_look=settings.follow == "look",
        floor=10 ** (-settings.max_attenuation_db / 20),
    )
    return State(
        start_microphones(partners, unknown_microphones(array), dictionary[:RING], hz, array.generic),
        start_noise(dictionary[:RING], parameters, bank.hop_s),
        start_steering(dictionary, hz, partners, parameters),
        start_fits(mics),
        start_tracker(build_network(model.tracker.shape, model.tracker.weights), array.generic),
        start_beams(mics),
        start_mixer(build_network(model.mixer.shape, model.mixer.weights), hz, bank.hop_s, array.generic),
        bare=np.array(array.references),
        now=now,
        fixed=fixed,
    )


def aid_partners(array: Array) -> list[int]:
    """For each microphone, the reference on its side. One that is on neither side is its own."""
    references = dict(zip(array.ears, array.references, strict=True))
    return [references.get(mic.split("-")[0], index) for index, mic in enumerate(array.mics)]


def unknown_microphones(array: Array) -> list[bool]:
    """A modelled head has no outer ear, so the beams do better without its microphones in the canal."""
    return [
        bool(array.generic) and mic.endswith("-canal") and index not in array.references
        for index, mic in enumerate(array.mics)
    ]


def cell_dictionary(array: Array, hz: Real) -> Complex:
    """The transfer functions of the tracker's cells, with a mean power of 1 over the microphones."""
    ring, _ = between_directions(array.transfer(hz, FRAME_S), array.azimuth_deg, hz, DIRECTIONS_DEG)
    cells = np.concatenate([ring, ring[None, RING // 2] * mouth_transfer(array.mics, hz)])
    cells[..., hz > array.rate / 2] = 1  # nothing is known up there, until it is learned
    return np.asarray(cells / np.sqrt(np.mean(np.abs(cells) ** 2, axis=1, keepdims=True) + 1e-60))
