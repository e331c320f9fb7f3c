"""attend's control loop, from a frame to a filter."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from gazebeam.arrays.array import Array
from gazebeam.arrays.interpolation import between_directions
from gazebeam.arrays.sphere import mouth_transfer
from gazebeam.dsp.cell_network import CellNetwork, build_network
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.jit import lean_kernel, subkernel
from gazebeam.dsp.lanes import LANES, across, conjugate, load, padded, pair, power, splat, store, to_planes, zeros
from gazebeam.methods.attend import mixer, spatial, tracker
from gazebeam.methods.attend.fit import EVERY, RING, WEARER, Fit, measure, start_fit
from gazebeam.methods.attend.microphones import Microphones, calibrate, check, scale, start_microphones
from gazebeam.methods.attend.mixer import BARE, SPEECH, Mixer, mix
from gazebeam.methods.attend.model import SHAPES, Weights, read_weights
from gazebeam.methods.attend.spatial import BEAMS, TALKER_OF, Beams, Noise, Tuning, form_beams, hear, learn
from gazebeam.methods.attend.steering import Steering, start_steering
from gazebeam.methods.attend.tracker import Tracker, report, track
from gazebeam.methods.base import Estimate, Frames, Setup
from gazebeam.settings import Settings, Source
from gazebeam.types import Complex, Integer, Real

FRAME_S = 0.016
_TOP_BINS = 16  # whose mean gain carries on above the estimated band


class AttendSettings(Settings):
    latency_ms: float = Field(4.0, ge=2, le=8, description="the algorithmic delay")
    max_attenuation_db: float = Field(
        30.0, ge=0, le=120, description="so much weaker, the bare microphones stay audible"
    )
    model: Source | None = Field(None, description="a file from `train attend`; default: the shipped one")


class Record(NamedTuple):
    """What training needs of each frame. With no room in it, nothing is recorded."""

    tracker_features: Real  # (frames, features, cells)
    tracker_shared: Real
    mixer_features: Real
    mixer_shared: Real
    weights: Real  # (frames, BEAMS, mics, bins)
    steering: Real  # (frames, 2, mics, bins)

    @classmethod
    def empty(cls, frames: int, mics: int, width: int) -> "Record":
        nets = [size for shape in SHAPES.values() for size in ((shape.features, shape.cells), (shape.shared,))]
        return cls(
            *(
                np.zeros((frames, *size), np.float32)
                for size in (*nets, *[(rows, mics, 2, width) for rows in (BEAMS, 2)])
            )
        )


class _State(NamedTuple):
    mics: Microphones
    noise: Noise
    steering: Steering
    beams: Beams
    fit: Fit
    talkers: Tracker
    gains: Mixer
    tuning: Tuning
    references: Integer
    floor: float  # the share of the bare microphones that always stays
    hop_s: float
    bins: int
    steps: Integer  # so far, without those of digital silence
    planes: Real  # scratch


class Attend:
    def __init__(self, setup: Setup, settings: AttendSettings, weights: Weights | None = None) -> None:
        array = setup.array
        self.bank = bank = Filterbank.for_filters(setup.rate, FRAME_S, settings.latency_ms / 1000)
        self.directions_deg: Real = tracker.DIRECTIONS_DEG
        hz, weights = bank.frequencies_hz[: bank.estimation_bins], weights or read_weights(settings.model)
        nets = {name: build_network(shape, weights[name]) for name, shape in SHAPES.items()}
        dictionary = _dictionary(array, hz)
        mics = start_microphones(array, dictionary[:RING])
        noise, beams = spatial.start_spatial(dictionary[:RING], mics.alive)
        steering = start_steering(dictionary, hz, mics.partners, bank.hop_s, array.generic)
        self._state = _State(
            mics,
            noise,
            steering,
            beams,
            start_fit(len(array.mics)),
            tracker.start_tracker(nets["tracker"], len(array.mics), array.generic),
            mixer.start_mixer(nets["mixer"], hz, len(array.mics), array.generic),
            spatial.tuning_for(bank.hop_s, array.generic),
            references=np.array(array.references),
            floor=10 ** (-settings.max_attenuation_db / 20),
            hop_s=bank.hop_s,
            bins=len(hz),
            steps=np.zeros(1, np.int64),
            planes=zeros(1, 2, padded(len(hz))),
        )
        self.record = Record.empty(0, len(array.mics), steering.dictionary.shape[-1])
        if setup.noise is not None:  # a head start
            unknown = np.full(len(spectra := bank.spectra(setup.noise)), np.nan)
            self.process(Frames(spectra, unknown, unknown))

    def process(self, frames: Frames) -> Estimate:
        count, mics, all_bins = frames.spectra.shape
        bins = self.bank.estimation_bins
        filters = np.zeros((count, len(self._state.references), mics, all_bins), np.complex64)
        estimate = Estimate(filters, np.empty(count), np.empty((count, RING), np.float32))
        angles = np.ascontiguousarray(frames.gaze_deg, float), np.ascontiguousarray(frames.head_yaw_deg, float)
        _run(to_planes(frames.spectra[..., :bins]), *angles, self._state, self.record, *estimate)
        return estimate


def _dictionary(array: Array, hz: Real) -> Complex:
    """The transfer functions of the tracker's cells, with a mean power of 1 over the microphones."""
    ring, _ = between_directions(array.transfer(hz, FRAME_S), array.azimuth_deg, hz, tracker.DIRECTIONS_DEG)
    cells = np.concatenate([ring, ring[None, RING // 2] * mouth_transfer(array.mics, hz)])
    cells[..., hz > array.rate / 2] = 1  # nothing is known up there, until it is learned
    return np.asarray(cells / np.sqrt(np.mean(np.abs(cells) ** 2, axis=1, keepdims=True) + 1e-60))


@lean_kernel
def _run(
    spectra: Real,
    gaze_deg: Real,
    yaw_deg: Real,
    state: _State,
    record: Record,
    filters: Complex,
    azimuth_deg: Real,
    posterior: Real,
) -> None:
    mics, noise, steering, beams, fit, talkers, gains, tuning, references, floor, hop_s, bins, steps, planes = state
    for frame in range(len(spectra)):
        x = spectra[frame]
        if _heard(x):  # digital silence teaches nothing
            renew = check(mics, x, hop_s)
            calibrate(mics, x, talkers.aims[0] != WEARER, hop_s)  # the mouth is so near that levels differ
            hear(noise, x, tuning, steps[0], renew)
            if measure(fit, noise, steering.dictionary, x, steps[0], renew):
                track(talkers, fit, mics.levels, gaze_deg[frame], yaw_deg[frame], EVERY * hop_s)
            form_beams(beams, steering, noise, x, talkers.aims, steps[0])
            mix(gains, noise, beams, x, references, talkers.chances, WEARER, hop_s)
            learn(noise, steering, beams, x, gains.gains[SPEECH], talkers.chances[0], tuning)
            for beam in range(BEAMS):  # from here on they act on the microphones as they are
                scale(mics.corrections, beams.weights[beam])
            steps[0] += 1
        _write_filter(beams, gains.gains, references, floor if steps[0] else 1.0, bins, planes, filters[frame])
        azimuth_deg[frame] = report(talkers, posterior[frame])
        if len(record.weights):
            _note(talkers.net, record.tracker_features[frame], record.tracker_shared[frame])
            _note(gains.net, record.mixer_features[frame], record.mixer_shared[frame])
            _copy(beams.weights.reshape(-1), record.weights[frame].reshape(-1))
            _copy(beams.steering.reshape(-1), record.steering[frame].reshape(-1))


@subkernel
def _heard(x: Real) -> bool:
    total = splat(0)
    for m in range(len(x)):
        total += power(load(x, (m, LANES)))
    return bool(across(total) > 0)


@subkernel
def _write_filter(
    beams: Beams, gains: Real, references: Integer, floor: float, bins: int, planes: Real, out: Complex
) -> None:
    """For each ear, Σ gain·d[ear]·w* over the beams, and the bare microphone, of which `floor` always stays."""
    weights, steering = beams.weights, beams.steering
    top = 0.0
    for row in range(BEAMS + 1):
        for k in range(bins - _TOP_BINS, bins):
            top += gains[row, k] / _TOP_BINS
    for ear in range(len(references)):
        reference = references[ear]
        for m in range(out.shape[1]):
            for k in range(0, bins, LANES):
                total = pair(load(gains, (BARE, k)) * (m == reference), 0)
                for beam in range(BEAMS):
                    total += (
                        load(gains, (beam, k))
                        * load(steering, (TALKER_OF[beam], reference, k))
                        * conjugate(load(weights, (beam, m, k)))
                    )
                store(planes, (0, k), (1 - floor) * total + floor * (m == reference))
            for k in range(bins):
                out[ear, m, k] = complex(planes[0, 0, k], planes[0, 1, k])
        for k in range(bins, out.shape[2]):
            out[ear, reference, k] = floor + (1 - floor) * min(top, 1)


@subkernel
def _note(net: CellNetwork, features: Real, shared: Real) -> None:
    for row in range(len(features)):
        _copy(net.features[row], features[row])
    _copy(net.summary, shared)


@subkernel
def _copy(source: Real, out: Real) -> None:
    for n in range(len(out)):
        out[n] = source[n]
