"""From settings to signals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import match_array
from gazebeam.arrays.sofa import read_array
from gazebeam.dsp.activity import active_power
from gazebeam.dsp.angles import wrap_deg
from gazebeam.errors import InputError
from gazebeam.gaze.track import Gaze
from gazebeam.gaze.turns import WEARER, Turn
from gazebeam.methods.base import Truth
from gazebeam.scenes.conversation import make_turns, speak, talker_names, track_deg
from gazebeam.scenes.head import Head
from gazebeam.scenes.listener import listen
from gazebeam.scenes.noise import noise_azimuths_deg, noise_sources, recorded
from gazebeam.scenes.room import Shoebox, Sources
from gazebeam.scenes.settings import SceneSettings, Talker, read_scene
from gazebeam.scenes.speech import Speech, Voice, add_excerpt
from gazebeam.types import Real

# Each part draws from its own random stream, so that changing one setting leaves the other parts as they were.
_CAST, _TURNS, _VOICES, _LISTENER, _RIVALS, _NOISE, _ROOM, _MICS = range(8)


@dataclass(frozen=True, eq=False)
class Scene:
    """A rendered scene. Signals are (samples, mics)."""

    settings: SceneSettings
    array: Array
    wanted: dict[str, Real]  # each talker's direct sound, and the wearer's own voice
    unwanted: dict[str, Real]  # reverberation, rivals, noise and microphone noise
    voices: Real  # (samples, talkers) at their sources
    talker_deg: Real  # (samples, talkers), relative to the head
    turns: list[Turn]
    gaze: Gaze  # as the tracker reports it

    @cached_property
    def mixture(self) -> Real:
        return _sum([*self.wanted.values(), *self.unwanted.values()])

    @cached_property
    def target(self) -> Real:
        """What a perfect method would return: (samples, ears)."""
        return _sum(list(self.wanted.values()))[:, self.array.references]

    @property
    def truth(self) -> Truth:
        return Truth(_sum(list(self.wanted.values())), _sum(list(self.unwanted.values())), self.voices, self.talker_deg)

    def select(self, mics: tuple[str, ...]) -> Self:
        """The same scene as some of the microphones hear it."""
        array = self.array.select(mics)
        columns = [self.array.mics.index(mic) for mic in mics]
        wanted, unwanted = ({n: s[:, columns] for n, s in group.items()} for group in (self.wanted, self.unwanted))
        return replace(self, array=array, wanted=wanted, unwanted=unwanted)


class Script(NamedTuple):
    """A scene before any acoustics."""

    turns: list[Turn]
    voices: Real  # (talkers and then the wearer, samples); the talkers together have an active power of 1
    others: list[Voice]  # who is left for rivals and babble


def write_script(settings: SceneSettings, speech: Speech) -> Script:
    names, cast = talker_names(settings), speech.cast(_stream(settings, _CAST))
    if len(cast) <= len(names) + len(settings.rivals):
        raise InputError(
            f"The scene needs more voices than the speech folder's {len(speech.voices)}. Add talkers to it."
        )
    turns, rng = make_turns(settings, _stream(settings, _TURNS)), _stream(settings, _VOICES)
    own_turns = ([turn for turn in turns if turn.talker == name] for name in names)
    voices = np.array([speak(v.samples(settings.rate), own, settings, rng) for v, own in zip(cast, own_turns)])  # noqa: B905
    talkers = voices[: len(settings.talkers)]
    talkers *= np.array([[_gain(talker.level_db)] for talker in settings.talkers])
    if not (power := active_power(talkers.sum(axis=0), settings.rate)):
        raise InputError("The talkers' turns fell on silence in the speech files. Trim the files, or change the seed.")
    talkers /= np.sqrt(power)
    return Script(turns, voices, cast[len(names) :])


def watch(settings: SceneSettings, turns: list[Turn]) -> tuple[Gaze, Gaze]:
    """The listener's tracked and true gaze."""
    return listen(settings, turns, _stream(settings, _LISTENER, settings.listener.number))


def without_bias(gaze: Gaze, settings: SceneSettings) -> Gaze:
    """Corrected by the scene's fixation period, if it has one."""
    listener = settings.listener
    return gaze.corrected(fixation_s=(-listener.fixation_s, 0)) if listener.fixation_s else gaze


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
    array = match_array(array or (read_array(settings.array) if settings.array else None), settings.mics)
    script = write_script(settings, speech or Speech.find(settings.speech))
    gaze, true_gaze = watch(settings, script.turns)
    stage = Stage(settings, array, true_gaze)
    wanted, unwanted = _conversation(stage, script)
    background = _background(stage, script.others)
    mic_noise = _stream(settings, _MICS).standard_normal((len(array.mics), settings.samples), np.float32)
    unwanted["microphone-noise"] = _gain(settings.mic_noise_db) * mic_noise
    if "noise" in background:
        background["noise"] *= _noise_gain(stage, wanted, unwanted | background)
    unwanted |= background

    level = _gain(settings.level_dbfs) / float(_sum([*wanted.values(), *unwanted.values()]).std())
    wanted, unwanted = (
        {name: np.ascontiguousarray(level * sound.T) for name, sound in group.items()} for group in (wanted, unwanted)
    )
    time_s = np.arange(settings.samples) / settings.rate
    talker_deg = [
        np.interp(time_s, stage.time_s, track_deg(one, stage.time_s) - stage.yaw_deg) for one in settings.talkers
    ]
    voices = level * script.voices[: len(settings.talkers)].T
    return Scene(settings, array, wanted, unwanted, voices, wrap_deg(np.transpose(talker_deg)), script.turns, gaze)


class Stage:
    """The head, as it turns, in the room if there is one."""

    def __init__(self, settings: SceneSettings, array: Array, gaze: Gaze | None = None) -> None:
        self.settings, self.head = settings, Head(array, settings.rate)
        self.time_s = self.head.step_times_s(settings.samples)
        self.yaw_deg: Real = np.zeros(len(self.time_s))
        if gaze and gaze.head_yaw_deg is not None:
            self.yaw_deg = np.interp(self.time_s, gaze.time_s, gaze.head_yaw_deg)
        self.room = Shoebox(settings.room, self.head) if settings.room else None
        self.rng = _stream(settings, _ROOM)

    def play(self, sources: Sources) -> tuple[Real, Real]:
        """The direct sound and the reverberation, each (mics, samples)."""
        direct = self.head.hear(sources.signals, sources.azimuth_deg - self.yaw_deg)
        if not self.room:
            return direct, np.zeros_like(direct)
        soon, later = self.room.reflect(sources, self.yaw_deg, self.rng)
        return direct + soon, later

    def talk(self, voice: Real, talker: Talker) -> tuple[Real, Real]:
        return self.play(
            Sources(voice[None], track_deg(talker, self.time_s)[None], talker.distance_m, talker.directivity)
        )


def _conversation(stage: Stage, script: Script) -> tuple[dict[str, Real], dict[str, Real]]:
    settings = stage.settings
    direct, reverberant = map(list, zip(*map(stage.talk, script.voices, settings.talkers), strict=True))
    wanted = {f"talker-{number}": sound for number, sound in enumerate(direct, 1)}
    if settings.own_voice:
        voice = _gain(settings.own_voice.level_db) * script.voices[-1]
        wanted[WEARER] = stage.head.hear_wearer(voice)
        if stage.room:
            reverberant.append(stage.room.reflect_wearer(voice, stage.rng))
    return wanted, {"reverberation": _sum(reverberant)} if stage.room else {}


def _background(stage: Stage, others: list[Voice]) -> dict[str, Real]:
    """The rivals, and the noise at unit level."""
    settings, noise, sounds = stage.settings, stage.settings.noise, {}
    rng = _stream(settings, _RIVALS)
    for number, (rival, voice) in enumerate(zip(settings.rivals, others, strict=False), 1):
        speech = speak(voice.samples(settings.rate), [Turn("", 0, settings.duration_s)], settings, rng)
        sounds[f"rival-{number}"] = _sum(list(stage.talk(_gain(rival.level_db) * speech, rival)))
    rng = _stream(settings, _NOISE)
    if noise.kind == "recorded-at-mics":
        recording = recorded(noise, settings.rate)
        if recording.shape[1] != (mics := len(stage.head.array.mics)):
            raise InputError(f"{noise.file} has {recording.shape[1]} channel(s), but the array has {mics} microphones.")
        heard = np.zeros((settings.samples, mics), np.float32)
        add_excerpt(heard, recording / recording[:, 0].std(), int(rng.integers(max(1, len(recording) - len(heard)))))
        sounds["noise"] = heard.T
    elif noise.kind != "none":
        signals = noise_sources(noise, others[len(settings.rivals) :], settings.samples, settings.rate, rng)
        azimuth_deg = noise_azimuths_deg(noise)[:, None] + 0 * stage.time_s
        sounds["noise"] = _sum(list(stage.play(Sources(signals, azimuth_deg, noise.distance_m, 0))))
    return sounds


def _noise_gain(stage: Stage, wanted: dict[str, Real], unwanted: dict[str, Real]) -> float:
    """At the sources, the SNR is against the noise; at the front microphones, against all but the direct sound."""
    settings, front = stage.settings, stage.head.array.references
    if settings.snr_at == "sources":
        return _gain(-settings.snr_db)
    talkers = _sum([sound[front] for name, sound in wanted.items() if name != WEARER])
    speech = np.mean([active_power(ear, settings.rate) for ear in talkers])
    rest = np.mean(_sum([sound[front] for name, sound in unwanted.items() if name != "noise"]) ** 2)
    if (allowed := speech * _gain(-settings.snr_db) ** 2 - rest) <= 0:
        raise InputError(
            f"snr_db = {settings.snr_db:g} cannot be reached at the microphones: without any noise, reverberation and "
            f"rivals leave {10 * np.log10(speech / rest):.1f} dB. Lower it, or move the talkers closer."
        )
    return float(np.sqrt(allowed / np.mean(unwanted["noise"][front] ** 2)))


def _stream(settings: SceneSettings, *part: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed, *part])


def _gain(level_db: float) -> float:
    return float(10 ** (level_db / 20))


def _sum(sounds: list[Real]) -> Real:
    return sum(sounds[1:], start=sounds[0])
