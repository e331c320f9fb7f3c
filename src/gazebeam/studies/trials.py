"""A worker's part of a study: hear one scene or recording, run methods on it, and score them."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from gazebeam.arrays.array import SIDES
from gazebeam.checks.doubts import Caller
from gazebeam.engine import CannotShadowError, Steps, enhance_with_parts
from gazebeam.errors import InputError
from gazebeam.hearing.audiogram import read_audiogram
from gazebeam.hearing.stage import HearingStage
from gazebeam.methods.base import Method
from gazebeam.methods.catalogue import find_method
from gazebeam.methods.user_files import UserCodeError
from gazebeam.metrics.alignment import pair_doubts
from gazebeam.metrics.catalogue import METRICS, score_pair
from gazebeam.metrics.clarity import AUDIOGRAM_HZ, haspi
from gazebeam.metrics.scoring import checked_pair
from gazebeam.metrics.shadows import Part
from gazebeam.metrics.spatial import direction_error_deg
from gazebeam.report.results import NOISY
from gazebeam.report.sound import encode_example
from gazebeam.studies.contenders import Contender
from gazebeam.studies.material import Hearing, Material, material_of
from gazebeam.studies.messages import reworded
from gazebeam.studies.plugins import load_plugin, run_function
from gazebeam.studies.scene_metrics import DIRECTION_ERROR, needs_shadows, parts_for, shadow_score
from gazebeam.studies.settings import Aid
from gazebeam.studies.store import Value
from gazebeam.types import Real

# These are asked for and stored like metrics.
EXAMPLE = "example"
LIMITING = "limiting"  # the most that the hearing stage's limiter took, in dB
DOUBT = "doubt"  # about a recording's reference, or an empty text
CLEAN = "clean"  # and this is asked for like a method, for its example
_EXAMPLE_S = 8


class Question(NamedTuple):
    metric: str
    aid: Aid | None = None  # the hearing stage that the output passes first


class Run(NamedTuple):
    hearing: Hearing
    contender: Contender
    wanted: dict[str, Question]  # by the key under which to store the answer


class Outcome(NamedTuple):
    values: dict[str, Value]
    problems: dict[str, str]  # why some could not be had


class _Output(NamedTuple):
    audio: Real
    steps: list[Steps]
    shadows: dict[str, Part]  # empty if the method's filters are not known


def perform(runs: list[Run]) -> Outcome:
    outcome = Outcome({}, {})
    hearing = None
    for run in runs:
        if run.hearing != hearing:
            hearing = run.hearing
            material = material_of(hearing)
        _measure(run, material, outcome)
    return outcome


def _measure(run: Run, material: Material, outcome: Outcome) -> None:
    simulated = material.scene is not None
    parts = parts_for([metric for metric, _ in run.wanted.values()], material.scene) if material.scene else {}
    try:
        output = _output(run.contender, material, parts)
    except UserCodeError:
        raise
    except InputError as error:
        outcome.problems.update(dict.fromkeys(run.wanted, reworded(str(error), simulated=simulated)))
        return
    for key, question in run.wanted.items():
        try:
            value = _answer(question, output, material, run.hearing)
        except InputError as error:
            outcome.problems[key] = reworded(str(error), simulated=simulated)
            continue
        if isinstance(value, float) and np.isnan(value):  # which the store cannot hold
            outcome.problems[key] = "The metric is undefined for this output. Look at its level, and listen to it."
        else:
            outcome.values[key] = value


def _output(contender: Contender, material: Material, parts: dict[str, Real]) -> _Output:
    audio, array = material.audio, material.array
    gaze = material.gaze if contender.uses_gaze else None
    if contender.name in (NOISY, CLEAN) and not contender.plugin:
        return _Output(audio[:, array.references] if contender.name == NOISY else material.target, [], {})
    method = load_plugin(contender.plugin) if contender.plugin else find_method(contender.name)
    if not isinstance(method, Method):
        assert contender.plugin
        given = deepcopy({"gaze": gaze, "array": array, **contender.settings})  # the function may change them
        return _Output(run_function(contender.plugin, audio, len(array.references), material.rate, **given), [], {})
    steps: list[Steps] = []
    known: dict[str, Any] = {"gaze": gaze, "array": array, "noise": material.noise, "truth": material.truth}
    try:
        enhanced, *shadows = enhance_with_parts(
            audio,
            list(parts.values()),
            material.rate,
            method=method,
            settings=method.settings.parse(contender.settings, contender.name, contender.folder),
            on_steps=steps.append,
            checks=False,  # the plan has put each recording through the gate
            caller=Caller.COMMAND,  # since `reworded` starts from the command's words
            **known,
        )
    except CannotShadowError:
        return _output(contender, material, {})
    pairs = zip(parts.items(), shadows, strict=True)
    return _Output(enhanced, steps, {name: Part(part[:, array.references], after) for (name, part), after in pairs})


def _answer(question: Question, output: _Output, material: Material, hearing: Hearing) -> Value:
    metric, aid = question
    rate = material.rate
    start = round(hearing.skip_s * rate)
    if metric == EXAMPLE:
        return encode_example(output.audio[: _EXAMPLE_S * rate], rate, float(np.abs(material.audio).max()))
    if metric == DOUBT:
        return " ".join(doubt.message for doubt in pair_doubts(checked_pair(material.target, output.audio, rate)))
    if metric == DIRECTION_ERROR:
        return _direction_error_deg(output.steps, material, hearing.skip_s)
    ears = _scored_ears(material, "both" if metric in METRICS and METRICS[metric].binaural else hearing.ears)
    if needs_shadows(metric):
        if not material.scene or not output.shadows:
            raise InputError("Shadow filtering needs a simulated scene, and a method that returns its filters.")
        parts = {name: Part(part.before[:, ears], part.after[:, ears]) for name, part in output.shadows.items()}
        return shadow_score(metric, parts, material.scene, start)
    pair = checked_pair(material.target[start:, ears], output.audio[start:, ears], rate)
    return _aided_score(metric, output.audio, material, aid, start, ears) if aid else score_pair(pair, metric)


def _scored_ears(material: Material, ears: str) -> list[int]:
    fronts = [material.array.mics[mic] for mic in material.array.references]
    return [
        ear for ear, mic in enumerate(fronts) if mic.startswith(SIDES if ears == "both" else ears) or len(fronts) == 1
    ]


def _direction_error_deg(steps: list[Steps], material: Material, skip_s: float) -> float:
    if not steps or not material.truth:
        raise InputError("A direction error needs a simulated scene and a method with a beam.")
    time_s = np.concatenate([part.time_s for part in steps])
    azimuth_deg = np.concatenate([part.azimuth_deg for part in steps])
    return direction_error_deg(time_s, np.where(time_s < skip_s, np.nan, azimuth_deg), material.truth, material.rate)


def _aided_score(metric: str, enhanced: Real, material: Material, aid: Aid, start: int, ears: list[int]) -> float:
    """HASPI compares with the target as a normal ear hears it, and the other metrics with the target aided alike."""
    rate, sides = material.rate, material.array.ears
    stage = HearingStage(rate, sides, aid)
    heard = stage.process(enhanced)[start:, ears]
    if metric == LIMITING:
        return stage.limiter.most_db
    if metric != "haspi":
        stage.reset()
        return score_pair(checked_pair(stage.aided(material.target)[start:, ears], heard, rate), metric)
    pair = checked_pair(material.target[start:, ears], heard * 10 ** (aid.headroom_db / 20), rate)
    losses_db = (read_audiogram(aid.audiogram, sides[ear], aid.audiogram_listener).at(AUDIOGRAM_HZ) for ear in ears)
    return float(np.mean([haspi(pair.one_ear(n), loss, aid.full_scale_db_spl) for n, loss in enumerate(losses_db)]))
