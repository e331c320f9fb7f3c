"""A scene's sounds at the microphones. Each is (mics, samples), at a level at which the talkers have unit power."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import side_of
from gazebeam.dsp.activity import active_power
from gazebeam.errors import InputError
from gazebeam.gaze.turns import WEARER, Turn
from gazebeam.scenes.conversation import gate, speak
from gazebeam.scenes.levels import gain, total
from gazebeam.scenes.noise import noise_azimuths_deg, noise_sources
from gazebeam.scenes.scratch import Stored, scale
from gazebeam.scenes.script import Script, conversation_power
from gazebeam.scenes.settings import Place, SceneSettings, Sound, Wind
from gazebeam.scenes.speech import Voice, add_excerpt, recorded
from gazebeam.scenes.stage import Stage
from gazebeam.scenes.streams import Stream
from gazebeam.scenes.synthesis import SYNTHESISERS
from gazebeam.scenes.wind import wind_at_each
from gazebeam.types import Real

REVERBERATION = "reverberation"
UNATTENDED = "unattended"
_MIC_NOISE = "microphone-noise"


class Names(NamedTuple):
    """Of a scene's components."""

    talkers: list[str]
    rivals: list[str]
    sounds: list[str]
    wanted: list[str]
    unwanted: list[str]


def component_names(settings: SceneSettings) -> Names:
    talkers = [f"talker-{number}" for number in range(1, len(settings.talkers) + 1)]
    rivals = [f"rival-{number}" for number in range(1, len(settings.rivals) + 1)]
    sounds = [f"{sound.kind}-{number}" for number, sound in enumerate(settings.sounds, 1)]
    wanted = talkers + [WEARER] * (settings.own_voice is not None)
    unwanted = [REVERBERATION] * (settings.room is not None) + [_MIC_NOISE, *rivals]
    unwanted += ["noise"] * (settings.noise.kind != "none")
    for name, sound in zip(sounds, settings.sounds, strict=True):
        (wanted if sound.wanted else unwanted).append(name)
    if settings.wind:
        (wanted if settings.wind.wanted else unwanted).append("wind")
    if settings.has_unattended_talkers:
        unwanted.append(UNATTENDED)
    return Names(talkers, rivals, sounds, wanted, unwanted)


def play(stage: Stage, script: Script) -> dict[str, Stored]:
    """Every component but the unattended talkers, who are still part of each talker's direct sound."""
    settings = stage.settings
    names = component_names(settings)
    heard = {name: stage.silence() for name in names.wanted + names.unwanted if name != UNATTENDED}
    talkers = [stage.source(script.voices[index], talker) for index, talker in enumerate(settings.talkers)]
    for name, talker in zip(names.talkers, talkers, strict=True):
        stage.add_direct(heard[name], [talker])
    if stage.reflections:
        stage.reflections.add_later(heard[REVERBERATION], talkers)
    if script.own_voice is not None:
        stage.head.add_wearer(heard[WEARER], script.own_voice)
        if stage.reflections:
            stage.reflections.add_wearer(heard[REVERBERATION], script.own_voice)
    rng = Stream.MIC_NOISE.rng(settings.seed)
    for mic in range(len(stage.head.array.mics)):
        heard[_MIC_NOISE][mic] = gain(settings.mic_noise_db) * rng.standard_normal(settings.samples, np.float32)
    rng = Stream.RIVALS.rng(settings.seed)
    for name, rival, voice in zip(names.rivals, settings.rivals, script.others, strict=False):
        said = speak(voice.samples(settings.rate), [Turn("", 0, settings.duration_s)], settings, rng)
        stage.add_whole(heard[name], [stage.source(gain(rival.level_db) * said, rival)])
    if "noise" in heard:
        _add_noise(heard["noise"], stage, script.others[len(settings.rivals) :])
        scale(heard["noise"], _noise_gain(stage, heard, names))
    for number, (name, sound) in enumerate(zip(names.sounds, settings.sounds, strict=True), 1):
        sources = [stage.source(_dry_sound(settings, sound, number), sound)]
        stage.add_direct(heard[name], sources)
        if stage.reflections:
            stage.reflections.add_later(heard[REVERBERATION if sound.wanted else name], sources)
    if settings.wind:
        _blow(heard["wind"], settings.wind, stage)
    return heard


def _add_noise(out: Stored, stage: Stage, crowd: list[Voice]) -> None:
    """At unit level."""
    settings = stage.settings
    noise = settings.noise
    rng = Stream.NOISE.rng(settings.seed)
    if noise.kind == "recorded-at-mics":
        stage.head.add_recorded(out, [stage.scratch.keep(one) for one in _recorded_at_mics(settings, len(out), rng)])
        return
    place = Place(distance_m=noise.distance_m, directivity=0, at_table=False)
    places = [place.model_copy(update={"azimuth_deg": azimuth}) for azimuth in noise_azimuths_deg(noise)]
    signals = noise_sources(noise, crowd, settings.samples, settings.rate, rng)
    stage.add_whole(out, list(map(stage.source, signals, places)))


def _recorded_at_mics(settings: SceneSettings, mics: int, rng: np.random.Generator) -> Iterable[Real]:
    file = settings.noise.file
    assert file
    recording = recorded(file, settings.rate)
    if recording.shape[1] != mics:
        raise InputError(f"{file} has {recording.shape[1]} channel(s), but the array has {mics} microphones.")
    start = int(rng.integers(max(1, len(recording) - settings.samples)))
    level = recording[:, 0].std()
    for channel in recording.T:
        excerpt = np.zeros(settings.samples, np.float32)
        add_excerpt(excerpt, channel, start)
        yield excerpt / level


def _noise_gain(stage: Stage, heard: dict[str, Stored], names: Names) -> float:
    """At the sources, the SNR is against the noise. At the front microphones, reverberation and rivals count too."""
    settings = stage.settings
    if settings.snr_at == "sources":
        return gain(-settings.snr_db)
    front = stage.head.array.references

    def power(parts: Iterable[str]) -> float:
        sounds = [heard[name] for name in parts if name in heard]
        return float(np.mean([np.mean(total(sound[mic] for sound in sounds) ** 2) for mic in front]))

    speech = np.mean([conversation_power(settings, [heard[name] for name in names.talkers], mic) for mic in front])
    rest = power([REVERBERATION, _MIC_NOISE, *names.rivals])
    if (allowed := speech * gain(-settings.snr_db) ** 2 - rest) <= 0:
        raise InputError(
            f"snr_db = {settings.snr_db:g} cannot be reached at the microphones: without any noise, reverberation and "
            f"rivals leave {10 * np.log10(speech / rest):.1f} dB. Lower it, or move the talkers closer."
        )
    return float(np.sqrt(allowed / power(["noise"])))


def _dry_sound(settings: SceneSettings, sound: Sound, number: int) -> Real:
    start_s, end_s = sound.span_s(settings.duration_s)
    signal = gate([Turn("", start_s, end_s)], settings)
    playing = signal[round(start_s * settings.rate) : round(end_s * settings.rate)]
    if sound.file:
        recording = recorded(sound.file, settings.rate)[:, 0]
        dry = np.resize(recording / (active_power(recording, settings.rate) ** 0.5 or 1), len(playing))
    else:
        dry = SYNTHESISERS[sound.kind](len(playing), settings.rate, Stream.SOUNDS.rng(settings.seed, number))
    playing *= gain(sound.level_db) * dry
    return signal


def _blow(out: Stored, wind: Wind, stage: Stage) -> None:
    """A microphone in the centre gets the stronger side's wind."""
    settings = stage.settings
    blowing = gate([Turn("", *wind.span_s(settings.duration_s))], settings)
    levels_db = {"left": wind.left_db, "right": wind.right_db}
    sounds = wind_at_each(settings.samples, settings.rate, Stream.WIND.rng(settings.seed), wind.gust_db, wind.corner_hz)
    for index, (mic, sound) in enumerate(zip(stage.head.array.mics, sounds, strict=False)):
        out[index] = gain(levels_db.get(side_of(mic), max(levels_db.values()))) * blowing * sound
