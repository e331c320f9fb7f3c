"""Alarms, music, wind and stimuli."""

from itertools import islice

import numpy as np
import pytest
import soundfile
from scipy import signal
from support import one_talker

import gazebeam
from gazebeam.dsp.activity import active_power
from gazebeam.scenes.speech import Speech
from gazebeam.scenes.synthesis import SYNTHESISERS
from gazebeam.scenes.wind import wind_at_each

RATE = 16_000
QUIET = {"noise": {"kind": "none"}}


def level_db(sound):
    return 10 * np.log10(active_power(sound, RATE))


def write_tone(path, hz, duration_s, amplitude=0.1, rate=RATE):
    soundfile.write(path, amplitude * np.cos(2 * np.pi * hz * np.arange(duration_s * rate) / rate), rate, "FLOAT")
    return path


@pytest.mark.parametrize("kind", SYNTHESISERS)
def test_a_synthesised_sound_is_tonal_at_unit_power_and_differs_with_the_seed(kind):
    sounds = [SYNTHESISERS[kind](2 * RATE, RATE, np.random.default_rng(seed)) for seed in range(6)]
    peaks_hz = set()
    for sound in sounds:
        assert level_db(sound) == pytest.approx(0, abs=0.01)
        hz, _, power = signal.spectrogram(sound, RATE, "hann", 2048)
        assert np.sort(power, axis=0)[-128:].sum() > 0.9 * power.sum()
        assert power[hz > 7800].sum() < 1e-5 * power.sum()
        peaks_hz.add(power.sum(axis=1).argmax())
    assert len(peaks_hz) > 3
    np.testing.assert_array_equal(SYNTHESISERS[kind](2 * RATE, RATE, np.random.default_rng(0)), sounds[0])


def test_sounds_have_their_time_level_place_and_side_of_the_target(tmp_path):
    sounds = [
        {"kind": "siren", "start_s": 1, "end_s": 2, "level_db": 20, "azimuth_deg": 90},
        {"kind": "song", "azimuth_deg": -50, "start_s": 2, "looked_at": True},
        {"kind": "file", "file": write_tone(tmp_path / "tone.wav", 500, 0.5, rate=44_100), "wanted": True},
        {"kind": "horn", "wanted": False},
    ]
    scene = one_talker(0, sounds=sounds, **QUIET)
    assert list(scene.wanted) == ["talker-1", "siren-1", "file-3"]
    assert list(scene.unwanted) == ["microphone-noise", "song-2", "horn-4"]
    siren = scene.wanted["siren-1"]
    assert np.abs(np.r_[siren[:RATE], siren[round(2.01 * RATE) :]]).max() < 1e-5 * siren.max()
    assert level_db(siren[:, 0]) - level_db(scene.voices[:, 0]) == pytest.approx(22, abs=2.5)
    assert level_db(siren[:, 0]) > level_db(siren[:, 2]) + 2
    assert np.abs(np.fft.rfft(scene.wanted["file-3"][-RATE:, 0])).argmax() == 500
    assert list(scene.gaze.at(np.array([1.9, 2.1]))[0]) == [0, -50]


def test_wind_is_low_gusty_and_independent_between_microphones():
    sound = np.array(list(islice(wind_at_each(20 * RATE, RATE, np.random.default_rng(0), 6, 200), 2)))
    hz, power = signal.welch(sound[0], RATE, nperseg=512)
    assert power[hz < 500].sum() > 0.95 * power.sum()
    assert abs(np.corrcoef(sound)[0, 1]) < 0.08
    gusts_db = 20 * np.log10(sound.reshape(2, 40, -1).std(axis=-1))
    assert gusts_db.std() > 3
    assert np.corrcoef(gusts_db)[0, 1] > 0.8


def test_wind_has_a_level_for_each_side():
    scene = one_talker(0, wind={"left_db": 15, "right_db": -10}, **QUIET)
    over_talker_db = 20 * np.log10(scene.unwanted["wind"].std(axis=0)) - level_db(scene.voices[:, 0])
    np.testing.assert_allclose(over_talker_db, [15, 15, -10, -10], atol=0.1)


def test_stimuli_start_on_their_sample_and_keep_their_levels_whatever_the_run_in(tmp_path):
    says = [
        {"file": write_tone(tmp_path / "loud.wav", 500, 0.32, 0.4), "start_s": 2.4},
        {"file": write_tone(tmp_path / "soft.wav", 500, 0.16, 0.1), "start_s": 2.8000625},
    ]
    plain, led = (one_talker(0, talkers=[{"says": says, "run_in_s": run_in_s}]) for run_in_s in (0, 1))
    voice = plain.voices[:, 0] / plain.voices[38_400, 0] * 0.4
    expected = np.zeros(3 * RATE)
    for start, stimulus in zip((38_400, 44_801), says, strict=True):
        said = soundfile.read(stimulus["file"])[0]
        expected[start : start + len(said)] = said
    np.testing.assert_allclose(voice, expected, atol=1e-6)
    np.testing.assert_allclose([turn[1:3] for turn in led.turns], [(1.1, 2.1), (2.4, 2.72), (2.8, 2.96)], atol=1e-4)
    run_in, stimuli = np.split(led.voices[:, 0], [round(2.1 * RATE)])
    assert level_db(run_in) == pytest.approx(level_db(stimuli), abs=0.3)
    snrs = [scene.voices[38_400, 0] / scene.unwanted["noise"].std() for scene in (plain, led)]
    assert snrs[0] == pytest.approx(snrs[1], rel=1e-4)


@pytest.mark.parametrize(
    ("start_s", "run_in_s", "message"),
    [(2.5, 0, "Raise duration_s to 3.5"), (0.5, 0, "at 1 s at the earliest"), (2, 1, "at 2.3 s at the earliest")],
)
def test_a_stimulus_that_does_not_fit_is_refused(tmp_path, start_s, run_in_s, message):
    says = [{"file": write_tone(tmp_path / "word.wav", 500, 1), "start_s": start_s}]
    with pytest.raises(gazebeam.InputError, match=message):
        one_talker(0, talkers=[{"says": says, "run_in_s": run_in_s}])


def test_speech_is_found_in_several_folders(tmp_path):
    for name in ("a/1.wav", "a/2.wav", "b/anna/1.wav", "b/anna/2.wav", "b/bo/1.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_tone(tmp_path / name, 500, 0.01)
    speech = Speech.find(tmp_path / "a", tmp_path / "b", tmp_path / "a")
    assert [len(voice.files) for voice in speech.voices] == [1, 1, 2, 1]
