"""What attend's networks learn from: the engine's own features in a random situation, and the truth beside them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.filtering import FilterAndSum
from gazebeam.dsp.jit import kernel
from gazebeam.dsp.simd.planes import from_planes, to_planes
from gazebeam.dsp.simd.vectors import inner_power
from gazebeam.files.output import make_folder
from gazebeam.methods.attend.grid import BANDS, BINS, FRAMES_A_STEP, band_weights
from gazebeam.methods.attend.model import Model
from gazebeam.methods.attend.probes import HEARD_BEAMS, Recorded
from gazebeam.methods.attend.processor import Attend, AttendSettings
from gazebeam.methods.base import Setup
from gazebeam.methods.front_end import FrontEnd
from gazebeam.scenes.settings import ALARMS
from gazebeam.scenes.speech import Speech
from gazebeam.training.labels import tracker_labels, wanted_in
from gazebeam.training.situations import Situation, random_situation
from gazebeam.types import Real

# The output at one ear is a sum of filtered parts: the beams that are heard, and then the bare microphone.
SOUNDS = ("careful", "fast", "second", "bare", "target")
_CAREFUL, _SECOND, BARE, TARGET = map(SOUNDS.index, ("careful", "second", "bare", "target"))
_ECHO = 0.1  # at most, of the beam's amplitude
_ECHO_SAMPLES = (48, 160)
_LEAST_TARGET = 0.03  # of the bare microphone's energy, which sets the scale where hardly anything is wanted


class Example(NamedTuple):
    """One situation. The first axis is the tracker's steps, or the mixer's frames."""

    cell_features: Real  # (steps, cells, features)
    tracker_features: Real  # (steps, features)
    tracker_labels: Real  # (steps, TrackerOutputs, cells)
    band_features: Real  # (frames, bands, features)
    mixer_features: Real  # (frames, features)
    sounds: Real  # (frames, SOUNDS, hop), at one ear and on a scale at which the target's power is 1
    speech: Real  # (frames, bands): the share of wanted speech in the beams
    alarm: Real  # (frames, bands): the share of an alarm at that ear
    exact: Real  # (frames, 1)


def write_examples(folder: Path, seeds: range, speech: Speech, noises: Sequence[Path], model: Model) -> None:
    """A folder of arrays for each seed that has none yet."""
    for seed in seeds:
        if not (folder / str(seed)).exists():
            make_folder(draft := folder / f"draft-{seed}")
            for field, values in make_example(seed, speech, noises, model)._asdict().items():
                np.save(draft / field, values)
            draft.rename(folder / str(seed))


def make_example(seed: int, speech: Speech, noises: Sequence[Path], model: Model) -> Example:
    """The networks steer what is learned of the noise, so their features depend on the model."""
    situation = random_situation(seed, speech, noises)
    scene, audio, array = situation.scene, situation.audio, situation.array
    settings = AttendSettings(follow="look" if situation.follow_look else "conversation")
    method = Attend(Setup(scene.settings.rate, array), settings, model)
    bank = method.bank
    frames = FrontEnd(bank, len(array.mics)).frames(audio, situation.gaze)
    recorded = method.probe(len(frames.spectra))
    method.process(frames)

    wanted = wanted_in(scene, frames, bank.hop, situation.follow_look)
    ear = _ear(situation, seed)
    sounds = parts_heard(recorded, bank, audio, wanted.sound[:, ear], ear)
    sounds = _as_on_a_real_head(sounds, np.random.default_rng([seed, 2]))
    power = np.square(sounds).mean(axis=(0, 2))
    wanted_spectra = bank.spectra(wanted.sound)
    in_beams = _speech_and_rest(
        recorded.weights, *(to_planes(one, BINS) for one in (wanted_spectra, frames.spectra - wanted_spectra))
    )
    alarms = [sound[:, [ear]] for name, sound in scene.unwanted.items() if name.startswith(ALARMS)]
    alarm = bank.spectra(alarms[0]) if alarms else np.zeros_like(frames.spectra[:, [ear]])
    at_ear = np.abs(np.concatenate([alarm, frames.spectra[:, [ear]] - alarm], axis=1)) ** 2
    steps = slice(FRAMES_A_STEP - 1, None, FRAMES_A_STEP)
    return Example(
        cell_features=_half(recorded.cell_features[steps].transpose(0, 2, 1)),
        tracker_features=recorded.tracker_features[steps].copy(),
        tracker_labels=_half(tracker_labels(scene, frames, bank, wanted)[steps]),
        band_features=_half(recorded.band_features.transpose(0, 2, 1)),
        mixer_features=recorded.mixer_features,
        sounds=_half(sounds / np.sqrt(max(power[TARGET], _LEAST_TARGET * power[BARE]))),
        speech=_share(_by_band(in_beams, bank)),
        alarm=_share(_by_band(at_ear, bank)),
        exact=np.full((len(sounds), 1), situation.exact, np.float32),
    )


def _ear(situation: Situation, seed: int) -> int:
    """Either ear's microphone, but in wind the sheltered one, since the other may have a stand-in."""
    references = situation.array.references
    if wind := situation.scene.settings.wind:
        return references[0] if wind.left_db < wind.right_db else references[-1]
    return references[seed % len(references)]


def parts_heard(recorded: Recorded, bank: Filterbank, audio: Real, target: Real, ear: int) -> Real:
    """(frames, SOUNDS, hop): each part at one ear, in the hop on which a frame's filter acts."""
    weights, steering = (from_planes(planes, bank.bins) for planes in (recorded.weights, recorded.steering))
    filters = weights.conj() * steering[:, :, [ear]]
    frames, _, mics, _ = filters.shape
    audio = np.ascontiguousarray(audio[: frames * bank.hop], np.float32)
    no_offsets = np.zeros((frames, mics), np.float32)
    beams = [FilterAndSum(bank, mics, [ear]).push(audio, filters[:, [beam]], no_offsets) for beam in range(HEARD_BEAMS)]
    delayed = [np.pad(sound, (bank.delay, 0))[: len(audio)] for sound in (audio[:, ear], target)]
    sounds = np.pad(np.column_stack([*beams, *delayed])[bank.hop :], ((0, bank.hop), (0, 0)))
    return sounds.reshape(frames, bank.hop, -1).transpose(0, 2, 1)


def _as_on_a_real_head(sounds: Real, rng: np.random.Generator) -> Real:
    """A real head's responses have a fine structure that a beam gets wrong. A faint echo stands in for that error."""
    beams = sounds[:, :HEARD_BEAMS].transpose(1, 0, 2)
    echo = np.roll(beams.reshape(HEARD_BEAMS, -1), rng.integers(*_ECHO_SAMPLES), axis=1)
    beams += rng.uniform(-_ECHO, _ECHO) * echo.reshape(beams.shape)
    return sounds


def _by_band(by_bin: Real, bank: Filterbank) -> Real:
    weights = np.zeros((by_bin.shape[-1], BANDS), np.float32)
    weights[: bank.estimation_bins] = band_weights(bank.frequencies_hz[: bank.estimation_bins]).T
    return np.reshape(by_bin.reshape(-1, len(weights)) @ weights, (*by_bin.shape[:-1], -1))


def _share(powers: Real) -> Real:
    """Of the first of two in (frames, 2, bands)."""
    return _half(powers[:, 0] / (powers.sum(axis=1) + 1e-30))


def _half(values: Real) -> Real:
    return values.astype(np.float16, order="C")


@kernel
def _speech_and_rest(weights: Real, wanted: Real, rest: Real) -> Real:
    """(frames, 2, bins): the wanted power in whichever talker's beam has more of it, and the rest's in the first's."""
    out = np.empty((len(wanted), 2, BINS), np.float32)
    second = np.empty(BINS, np.float32)
    for frame in range(len(wanted)):
        inner_power(weights[frame, _CAREFUL], wanted[frame], out[frame, 0])
        inner_power(weights[frame, _SECOND], wanted[frame], second)
        inner_power(weights[frame, _CAREFUL], rest[frame], out[frame, 1])
        for k in range(BINS):
            out[frame, 0, k] = max(out[frame, 0, k], second[k])
    return out
