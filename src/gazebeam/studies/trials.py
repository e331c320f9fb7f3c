"""A worker's part of a study: hear one scene or recording, run methods on it, and score them."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from gazebeam.checks.doubts import Caller
from gazebeam.engine import CannotShadowError, Steps, enhance_with_parts
from gazebeam.errors import InputError
from gazebeam.methods.base import Method
from gazebeam.methods.catalogue import find_method
from gazebeam.methods.user_files import UserCodeError
from gazebeam.metrics.shadows import Part
from gazebeam.report.results import NOISY
from gazebeam.studies.answers import Output, Question, answer
from gazebeam.studies.contenders import Contender
from gazebeam.studies.material import Hearing, Material, material_of
from gazebeam.studies.messages import reworded
from gazebeam.studies.plugins import load_plugin, run_function
from gazebeam.studies.scene_metrics import parts_for
from gazebeam.studies.store import Value
from gazebeam.types import Real

CLEAN = "clean"  # the target, which is asked for like a method, for its example


class Run(NamedTuple):
    hearing: Hearing
    contender: Contender
    wanted: dict[str, Question]  # by the key under which to store the answer


class Outcome(NamedTuple):
    values: dict[str, Value]
    problems: dict[str, str]  # why some could not be had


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
            value = answer(question, output, material, run.hearing)
        except InputError as error:
            outcome.problems[key] = reworded(str(error), simulated=simulated)
            continue
        if isinstance(value, float) and np.isnan(value):  # which the store cannot hold
            outcome.problems[key] = "The metric is undefined for this output. Look at its level, and listen to it."
        else:
            outcome.values[key] = value


def _output(contender: Contender, material: Material, parts: dict[str, Real]) -> Output:
    audio, array = material.audio, material.array
    gaze = material.gaze if contender.uses_gaze else None
    if contender.name in (NOISY, CLEAN) and not contender.plugin:
        return Output(audio[:, array.references] if contender.name == NOISY else material.target)
    method = load_plugin(contender.plugin) if contender.plugin else find_method(contender.name)
    if not isinstance(method, Method):
        assert contender.plugin
        given = deepcopy({"gaze": gaze, "array": array, **contender.settings})  # the function may change them
        return Output(run_function(contender.plugin, audio, len(array.references), material.rate, **given))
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
    return Output(enhanced, steps, {name: Part(part[:, array.references], after) for (name, part), after in pairs})
