"""The sound, gaze and truth of one scene or recording, as some of its microphones hear it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.arrays.sphere import built_in_array
from gazebeam.errors import InputError
from gazebeam.files.audio import AudioReader
from gazebeam.gaze.track import Gaze
from gazebeam.methods.base import Truth
from gazebeam.metrics.alignment import find_delay
from gazebeam.metrics.pair import Signal
from gazebeam.metrics.scoring import refuse_absurd_samples
from gazebeam.recordings.inputs import Inputs, open_recording
from gazebeam.recordings.notices import collecting_warnings
from gazebeam.scenes.render import simulate, watch, without_bias
from gazebeam.scenes.scene import Scene
from gazebeam.scenes.settings import SceneSettings
from gazebeam.studies.settings import Scored
from gazebeam.types import Real


@dataclass(frozen=True)
class Hearing:
    """A scene or recording, and the microphones that hear it."""

    source: SceneSettings | Scored
    sound: str  # a fingerprint of the audio, which listeners with still heads share
    mics: tuple[str, ...] | None
    assume_built_in: bool
    ears: str
    skip_s: float


@dataclass(frozen=True)
class Material:
    audio: Real
    rate: int
    target: Real
    array: Array
    gaze: Gaze | None
    noise: Real | None = None
    scene: Scene | None = None  # if it is simulated
    truth: Truth | None = None


def material_of(hearing: Hearing) -> Material:
    source = hearing.source
    material = _recorded(source, hearing.mics) if isinstance(source, Scored) else _simulated(source, hearing)
    return replace(material, array=built_in_array(material.array.mics)) if hearing.assume_built_in else material


def _simulated(settings: SceneSettings, hearing: Hearing) -> Material:
    scene = _rendered(_Same(hearing.sound, settings))
    scene = scene.select(hearing.mics) if hearing.mics else scene
    gaze = without_bias(watch(settings, scene.turns)[0], settings)
    return Material(scene.mixture, settings.rate, scene.target, scene.array, gaze, scene=scene, truth=scene.truth)


@dataclass(frozen=True)
class _Same:
    sound: str
    settings: SceneSettings = field(compare=False)


@lru_cache(maxsize=2)
def _rendered(scene: _Same) -> Scene:
    return simulate(scene.settings)


def _recorded(recording: Scored, mics: tuple[str, ...] | None) -> Material:
    with collecting_warnings(quiet=True):  # the plan has opened it, and has told the user
        inputs = open_recording(recording)
    whole = inputs.array
    rate = inputs.audio.rate
    audio = inputs.audio.start()
    array = whole.select(mics or whole.mics)
    columns = [whole.mics.index(mic) for mic in array.mics]
    ears = [whole.references.index(columns[mic]) for mic in array.references]
    reference = open_reference(recording, inputs, [array])
    target = _in_step(reference.read(0, reference.samples), audio[:, whole.references], rate)
    gaze = inputs.gaze.gaze if inputs.gaze else None
    noise = None if inputs.noise is None else inputs.noise[:, columns]
    return Material(audio[:, columns], rate, target[:, ears], array, gaze, noise)


def _in_step(reference: Real, fronts: Real, rate: int) -> Real:
    """The reference, moved to where the front microphones hear it, and cut or padded to their length."""
    delay = find_delay(reference, fronts, rate)
    padded = np.pad(reference, ((max(delay, 0), len(fronts)), (0, 0)))
    return padded[max(-delay, 0) :][: len(fronts)]


def open_reference(recording: Scored, inputs: Inputs, arrays: Iterable[Array]) -> AudioReader:
    """A recording's clean speech, if it fits the audio and these selections of its microphones."""
    reference = AudioReader(recording.reference)
    fronts = {inputs.array.mics[mic] for mic in inputs.array.references}
    if (reference.rate, reference.channels) != (inputs.audio.rate, len(fronts)):
        raise InputError(f"{reference.path} must have {len(fronts)} channel(s), one an ear, at {inputs.audio.rate} Hz.")
    if any(array.mics[mic] not in fronts for array in arrays for mic in array.references):
        raise InputError(f"{reference.path} is for the front microphones, so each side in arrays needs its own.")
    refuse_absurd_samples(Signal(reference.read, reference.samples), reference.rate, str(reference.path))
    return reference
