"""From settings to a scene."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import match_array
from gazebeam.arrays.sofa import read_array
from gazebeam.checks.arguments import checked_array
from gazebeam.dsp.angles import wrap_deg
from gazebeam.gaze.track import Gaze
from gazebeam.gaze.turns import Turn
from gazebeam.scenes.attention import Switch, in_attended_conversation, looked_at, make_schedule
from gazebeam.scenes.components import UNATTENDED, component_names, play
from gazebeam.scenes.conversation import track_deg
from gazebeam.scenes.levels import gain, total
from gazebeam.scenes.listener import listen
from gazebeam.scenes.scene import Scene
from gazebeam.scenes.scratch import Scratch, Stored, blocks, scale, scratch_for
from gazebeam.scenes.script import write_script
from gazebeam.scenes.settings import SceneSettings, read_scene
from gazebeam.scenes.speech import Speech
from gazebeam.scenes.stage import Stage, head_steps
from gazebeam.scenes.streams import Stream
from gazebeam.types import Real


class Rendering(NamedTuple):
    """What a `Scene` has, but with time as the last axis of each signal, which may lie in a temporary file."""

    settings: SceneSettings
    array: Array
    components: dict[str, Stored]
    direct: dict[str, Stored]
    voices: Stored
    attention: Stored
    turns: list[Turn]
    switches: list[Switch]
    gaze: Gaze
    true_gaze: Gaze


def simulate(
    scene: SceneSettings | Mapping[str, Any] | str | PathLike[str] | None = None,
    *,
    array: Array | None = None,
    speech: Speech | None = None,
) -> Scene:
    """Render a scene from a TOML file or the same keys in a mapping. `array` and `speech` replace the scene's own."""
    if isinstance(scene, str | PathLike):
        scene = read_scene(scene)
    settings = scene if isinstance(scene, SceneSettings) else SceneSettings.parse(scene or {}, "The scene")
    names = component_names(settings)
    with scratch_for(settings.samples) as scratch:
        made = render(settings, scratch, checked_array(array), speech)
        components = {name: sound[:].T for name, sound in made.components.items()}
        gated = UNATTENDED in components
        return Scene(
            settings=settings,
            array=made.array,
            wanted={name: components[name] for name in names.wanted},
            unwanted={name: components[name] for name in names.unwanted},
            voices=made.voices[:].T,
            talker_deg=_talker_deg(settings, made.true_gaze),
            turns=made.turns,
            gaze=made.gaze,
            direct={name: sound[:].T if gated else components[name] for name, sound in made.direct.items()},
            attention=made.attention[:].T,
            switches=made.switches,
            true_gaze=made.true_gaze,
        )


def render(
    settings: SceneSettings, scratch: Scratch, array: Array | None = None, speech: Speech | None = None
) -> Rendering:
    array = match_array(array or (read_array(settings.array) if settings.array else None), settings.mics)
    script = write_script(settings, speech or Speech.find(settings.speech), scratch)
    gaze, true_gaze = watch(settings, script.turns)
    stage = Stage(settings, array, true_gaze, scratch)
    components = play(stage, script)
    level = gain(settings.level_dbfs) / _deviation(list(components.values()))
    for sound in (*components.values(), script.voices):
        scale(sound, level)

    schedule = make_schedule(settings)
    by_look = settings.attention.target == "look"
    shares = looked_at(settings, true_gaze) if by_look else in_attended_conversation(settings, schedule)
    attention = scratch.zeros(len(settings.talkers), settings.samples)
    for talker, share in enumerate(shares):
        attention[talker] = share
    names = component_names(settings)
    direct = {name: components[name] for name in names.talkers}
    if settings.has_unattended_talkers:
        components |= _by_attention(direct, attention, stage)
    return Rendering(
        settings, array, components, direct, script.voices, attention, script.turns, schedule.switches, gaze, true_gaze
    )


def watch(settings: SceneSettings, turns: list[Turn]) -> tuple[Gaze, Gaze]:
    """The listener's tracked and true gaze."""
    return listen(settings, turns, Stream.LISTENER.rng(settings.seed, settings.listener.number))


def without_bias(gaze: Gaze, settings: SceneSettings) -> Gaze:
    """Corrected by the scene's fixation period, if it has one."""
    listener = settings.listener
    return gaze.corrected(fixation_s=(-listener.fixation_s, 0)) if listener.fixation_s else gaze


def _deviation(sounds: Sequence[Stored]) -> float:
    """The standard deviation of the sounds' sum."""
    mics, samples = sounds[0].shape
    mean = mean_square = 0.0
    for block in blocks(samples):
        mixture = total(sound[:, block] for sound in sounds)
        mean += float(mixture.sum()) / (mics * samples)
        mean_square += float(np.square(mixture, out=mixture).sum()) / (mics * samples)
    return float(np.sqrt(mean_square - mean**2))


def _by_attention(direct: dict[str, Stored], attention: Stored, stage: Stage) -> dict[str, Stored]:
    """The wanted part of each talker, and the rest of all of them together."""
    parts = {name: stage.silence() for name in (*direct, UNATTENDED)}
    for talker, (name, sound) in enumerate(direct.items()):
        for block in blocks(stage.settings.samples):
            share = attention[talker, block]
            for mic in range(len(sound)):
                whole = sound[mic, block]
                parts[name][mic, block] = wanted = whole * share
                parts[UNATTENDED][mic, block] += whole - wanted
    return parts


def _talker_deg(settings: SceneSettings, true_gaze: Gaze) -> Real:
    """(samples, talkers), in straight lines between the steps at which the sounds are placed."""
    time_s, yaw_deg = head_steps(settings, true_gaze)
    hop = round(time_s[1] * settings.rate)
    steps_deg = np.array([track_deg(talker, time_s) - yaw_deg for talker in settings.talkers])
    azimuth_deg = np.diff(steps_deg).astype(np.float32)[..., None] * (np.arange(hop, dtype=np.float32) / hop)
    azimuth_deg += wrap_deg(steps_deg[:, :-1, None]).astype(np.float32)
    azimuth_deg[azimuth_deg >= 180] -= 360
    azimuth_deg[azimuth_deg < -180] += 360
    return np.asarray(azimuth_deg.reshape(len(steps_deg), -1)[:, : settings.samples].T)
