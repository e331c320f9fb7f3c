"""A worker's part of a study: hear one scene or recording, run methods on it, and score them."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazebeam.arrays.array import SIDES, Array
from gazebeam.arrays.sphere import built_in_array
from gazebeam.engine import Steps, enhance
from gazebeam.errors import InputError
from gazebeam.files.audio import read_audio
from gazebeam.gaze.track import Gaze
from gazebeam.methods.base import Truth
from gazebeam.metrics.catalogue import METRICS, score
from gazebeam.metrics.files import find_delay
from gazebeam.metrics.spatial import direction_error_deg
from gazebeam.recordings.inputs import open_recording
from gazebeam.report.results import NOISY
from gazebeam.report.sound import encode_example
from gazebeam.scenes.render import Scene, simulate, watch, without_bias
from gazebeam.scenes.settings import SceneSettings
from gazebeam.studies.plugins import PluginError, run_plugin
from gazebeam.studies.settings import DIRECTION_ERROR, Scored
from gazebeam.studies.store import Value
from gazebeam.types import Real

EXAMPLE = "example"  # asked for like a metric
_EXAMPLE_S = 8
CLEAN = "clean"  # and this like a method, for its example


@dataclass(frozen=True)
class Contender:
    name: str
    settings: dict[str, Any]
    uses_gaze: bool = False
    file: Path | None = None  # of a user's function
    version: str = ""


@dataclass(frozen=True)
class Hearing:
    """A scene or recording, and the microphones that hear it."""

    source: SceneSettings | Scored
    sound: str  # a fingerprint of the audio, which listeners with still heads share
    mics: tuple[str, ...] | None
    assume_built_in: bool
    ears: str
    skip_s: float


class Run(NamedTuple):
    hearing: Hearing
    contender: Contender
    wanted: dict[str, str]  # the key under which to store each metric


class Outcome(NamedTuple):
    values: dict[str, Value]
    problems: dict[str, str]  # why some could not be had


@dataclass(frozen=True)
class _Material:
    audio: Real
    rate: int
    target: Real
    array: Array
    gaze: Gaze | None
    noise: Real | None = None
    truth: Truth | None = None


def perform(runs: list[Run]) -> Outcome:
    outcome, hearing = Outcome({}, {}), None
    for run in runs:
        if run.hearing != hearing:
            hearing, material = run.hearing, _material(run.hearing)
        for key, value in _measure(run, material):
            if isinstance(value, InputError):
                outcome.problems[key] = str(value)
            else:
                outcome.values[key] = value
    return outcome


def _measure(run: Run, material: _Material) -> Iterator[tuple[str, Value | InputError]]:
    steps: list[Steps] = []
    try:
        out = _output(run.contender, material, steps)
    except PluginError:
        raise
    except InputError as error:
        yield from ((key, error) for key in run.wanted.values())
        return
    for metric, key in run.wanted.items():
        try:
            yield key, _score(metric, out, steps, material, run.hearing)
        except InputError as error:
            yield key, error


def _output(contender: Contender, material: _Material, steps: list[Steps]) -> Real:
    audio, array, gaze = material.audio, material.array, material.gaze if contender.uses_gaze else None
    if contender.file:
        given = deepcopy({"gaze": gaze, "array": array, **contender.settings})  # the function may change them
        ears = len(array.references)
        return run_plugin(contender.file, contender.name, contender.version, audio, ears, material.rate, **given)
    if contender.name in (NOISY, CLEAN):
        return audio[:, array.references] if contender.name == NOISY else material.target
    known: dict[str, Any] = {"gaze": gaze, "array": array, "noise": material.noise, "truth": material.truth}
    return enhance(
        audio,
        material.rate,
        method=contender.name,
        settings=contender.settings,
        on_steps=steps.append,
        checks=False,
        **known,
    )


def _score(metric: str, out: Real, steps: list[Steps], material: _Material, hearing: Hearing) -> Value:
    rate, array = material.rate, material.array
    if metric == EXAMPLE:
        return encode_example(out[: _EXAMPLE_S * rate], rate, float(np.abs(material.audio).max()))
    if metric == DIRECTION_ERROR:
        if not steps or not material.truth:
            raise InputError("A direction error needs a simulated scene and a method with a beam.")
        time_s, azimuth_deg = (np.concatenate([part[n] for part in steps]) for n in range(2))
        return direction_error_deg(time_s, np.where(time_s < hearing.skip_s, np.nan, azimuth_deg), material.truth, rate)
    sides = SIDES if hearing.ears == "both" or METRICS[metric].binaural else hearing.ears
    ears = [
        ear for ear, m in enumerate(array.references) if array.mics[m].startswith(sides) or len(array.references) == 1
    ]
    start = round(hearing.skip_s * rate)
    return score(material.target[start:, ears], out[start:, ears], rate, metric)


def _material(hearing: Hearing) -> _Material:
    source = hearing.source
    material = _recorded(source, hearing.mics) if isinstance(source, Scored) else _simulated(source, hearing)
    return replace(material, array=built_in_array(material.array.mics)) if hearing.assume_built_in else material


def _simulated(settings: SceneSettings, hearing: Hearing) -> _Material:
    scene = _rendered(_Same(hearing.sound, settings))
    scene = scene.select(hearing.mics) if hearing.mics else scene
    gaze = without_bias(watch(settings, scene.turns)[0], settings)
    return _Material(scene.mixture, settings.rate, scene.target, scene.array, gaze, truth=scene.truth)


@dataclass(frozen=True)
class _Same:
    sound: str
    settings: SceneSettings = field(compare=False)


@lru_cache(maxsize=2)
def _rendered(scene: _Same) -> Scene:
    return simulate(scene.settings)


def _recorded(recording: Scored, mics: tuple[str, ...] | None) -> _Material:
    channels, whole, tracked, noise = open_recording(recording)
    audio, rate, (target, target_rate) = channels.start(), channels.rate, read_audio(recording.reference)
    if (target_rate, target.shape[1]) != (rate, len(whole.references)):
        raise InputError(
            f"{recording.reference} must have {len(whole.references)} channel(s), one an ear, at {rate} Hz."
        )
    array = whole.select(mics or whole.mics)
    columns = [whole.mics.index(mic) for mic in array.mics]
    if not set(fronts := [columns[m] for m in array.references]) <= set(whole.references):
        raise InputError(f"{recording.reference} is for the front microphones, so each side in arrays needs its own.")
    delay = find_delay(target, audio[:, whole.references], rate)
    target = np.pad(target, ((max(delay, 0), len(audio)), (0, 0)))[max(-delay, 0) :][: len(audio)]
    target = target[:, [whole.references.index(m) for m in fronts]]
    return _Material(
        audio[:, columns], rate, target, array, tracked and tracked.gaze, None if noise is None else noise[:, columns]
    )
