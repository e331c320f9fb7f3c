"""What attend promises, on heads that it is not told about."""

from dataclasses import replace

import numpy as np
import pytest
from listening import RATE, kept_db, looking, render, short_of, snr_db
from support import SIX, beam_track, estoi_gain, short_scene

import gazebeam
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.methods.attend.model import SHIPPED


def test_it_is_the_default_and_its_weights_are_small():
    assert gazebeam.Enhancer(RATE).latency_s == 0.004
    assert SHIPPED.stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("talker", "span_s", "least_db"),
    [
        ("talker-1", (4.2, 5.5), -3),
        ("talker-1", (6.6, 8), -6),
        ("talker-2", (6.6, 8), -6),
    ],
)
def test_a_known_talker_is_kept_before_the_eyes_reach_them_and_in_an_overlap(tmp_path, talker, span_s, least_db):
    scene = render(tmp_path, [(1, 0, 2), (2, 2, 4), (1, 4.2, 8), (2, 6.5, 8)], snr_db=5)
    out = gazebeam.enhance(scene.mixture, RATE, gaze=looking((0, 30), (2.2, -30), (5.5, 30)), array=scene.array)
    assert kept_db(scene.wanted[talker], out, *span_s) > least_db


def test_it_works_behind_the_head():
    scene = render(talkers=[{"azimuth_deg": 150}])
    assert estoi_gain(scene, gazebeam.enhance(scene.mixture, RATE, gaze=looking((0, 150)), array=scene.array)) > 0.15


@pytest.mark.parametrize("gain", [pytest.param(10, marks=short_of("2.4 dB short after much louder noise")), 0.03])
def test_it_recovers_within_two_seconds_of_a_change_of_noise(gain):
    before, after = (
        render(talkers=[{}], noise={"azimuths_deg": where}, snr_db=-3) for where in ([60, 120], [-60, -150])
    )
    changed = after.mixture.copy()
    changed[: 3 * RATE] = (after.truth.speech + gain * before.truth.noise)[: 3 * RATE]
    late, settled = (
        gazebeam.enhance(audio, RATE, gaze=looking((0, 0)), array=after.array) for audio in (changed, after.mixture)
    )
    assert snr_db(after, late, 5, 7) > snr_db(after, settled, 5, 7) - 1.5


def test_own_voice_passes_and_disturbs_neither_the_noise_nor_the_map(tmp_path):
    keys = {"own_voice": {}, "rivals": [{"azimuth_deg": 70}], "snr_db": 5, "duration_s": 10}
    scene = render(tmp_path, [(1, 0, 2), (2, 2, 4), ("wearer", 4, 7.5), (1, 7.7, 10)], **keys)
    options = {"gaze": looking((0, 30), (2.2, -30), (8.7, 30)), "array": scene.array}
    out, unspoken = (
        gazebeam.enhance(audio, RATE, **options) for audio in (scene.mixture, scene.mixture - scene.wanted["wearer"])
    )
    assert abs(kept_db(scene.wanted["wearer"], out, 4, 7.5)) < 1.5
    assert snr_db(scene, out, 4.1, 7.4) > 12
    assert snr_db(scene, out, 7.7, 8.7) > snr_db(scene, unspoken, 7.7, 8.7) - 1
    track = beam_track(scene.mixture, **options)
    assert np.nanmedian(track["azimuth_deg"][990:1080]) == 30
    speaking, listening = slice(520, 920), slice(0, 490)
    assert np.median(track["own_voice"][speaking]) > 0.8 > 0.1 > np.quantile(track["own_voice"][listening], 0.95)
    assert np.isnan(track["azimuth_deg"][speaking]).mean() > 0.8


def test_the_map_stays_in_the_room_as_the_head_turns():
    time_s = np.arange(0, 12, 0.02)
    yaw_deg = np.interp(time_s, [4, 4.5], [0, 75])
    # The talker stays at 40° in the room, and a rival ends up where the talker was relative to the head.
    path = [[4, 40], [4.5, -35]]
    scene = render(
        talkers=[{"azimuth_deg": 40, "path": path}],
        rivals=[{"azimuth_deg": 115, "path": [[4, 115], [4.5, 40]]}],
        snr_db=10,
    )
    gaze = gazebeam.Gaze(time_s, np.where(time_s < 4, 40, np.inf), yaw_deg)
    track = beam_track(scene.mixture, gaze=gaze, array=scene.array)
    assert np.median(track["azimuth_deg"][650:]) == pytest.approx(-35, abs=6)


@pytest.mark.parametrize("fault", ["built-in head", "gains", "dead microphone", "offset", "lost gaze", "no gaze"])
def test_it_tolerates_faults(fault):
    scene = render()
    audio = scene.mixture * {"gains": 10 ** (np.array([0, 2, 0, -2]) / 20), "dead microphone": [1, 1, 1, 0]}.get(
        fault, 1
    )
    lost = np.where(np.abs(scene.gaze.time_s - 5) < 2, np.nan, scene.gaze.azimuth_deg)
    faulty = {
        "offset": scene.gaze.corrected(bias_deg=8),
        "lost gaze": replace(scene.gaze, azimuth_deg=lost),
        "no gaze": None,
    }
    out = gazebeam.enhance(
        audio, RATE, gaze=faulty.get(fault, scene.gaze), array=None if fault == "built-in head" else scene.array
    )
    assert estoi_gain(scene, out) > 0.7 * estoi_gain(
        scene, gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze, array=scene.array)
    )


@pytest.mark.parametrize(
    ("mics", "least"),
    [
        (SIX[:2], 0.1),
        (SIX[:4:2], 0.1),
        (SIX, 0.22),
    ],
)
def test_one_model_serves_other_arrays(mics, least):
    scene = render(mics=mics)
    assert estoi_gain(scene, gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze, array=scene.array)) > least


def test_without_a_measured_head_microphones_in_the_canal_do_no_harm():
    scene = render(mics=SIX)
    canal = [mic.endswith("canal") for mic in SIX]
    resonant = np.where(canal, 3 * np.roll(scene.mixture, 2, axis=0), scene.mixture)
    four = gazebeam.enhance(scene.mixture[:, :4], RATE, gaze=scene.gaze, checks=False)
    six = gazebeam.enhance(resonant, RATE, gaze=scene.gaze, mics=SIX, checks=False)
    assert estoi_gain(scene, six) == pytest.approx(estoi_gain(scene, four), abs=0.01)


def test_talkers_stay_where_they_are():
    scene = render()
    out = gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze, array=scene.array)
    for metric in ("ild_error_db", "itd_error_us"):
        noisy, enhanced = (gazebeam.score(scene.target, heard, RATE, metric) for heard in (scene.mixture[:, ::2], out))
        assert enhanced < 0.6 * noisy


@pytest.mark.parametrize("seed", range(3))
def test_clean_speech_is_almost_untouched_even_with_the_wrong_head(seed):
    scene = render(talkers=[{"azimuth_deg": 30}], noise={"kind": "none"}, mic_noise_db=-70, seed=seed, head=seed)
    assert snr_db(scene, gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze), 0, 8) > 22


@pytest.mark.parametrize("limit_db", [0, 10])
def test_attenuation_has_its_limit(limit_db):
    noise = short_scene().truth.noise
    out = gazebeam.enhance(noise, RATE, settings={"max_attenuation_db": limit_db})
    assert kept_db(noise, out, 1, 5) == pytest.approx(-limit_db, abs=1.5)


@pytest.mark.parametrize("latency_ms", [2, 4, 8])
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_delay_is_the_setting(latency_ms, rate):
    enhancer = gazebeam.Enhancer(rate, settings={"latency_ms": latency_ms, "max_attenuation_db": 0})
    assert np.argmax(enhancer.process(np.eye(2000, 1, -999) * np.ones(4))[:, 0]) == 999 + round(
        enhancer.latency_s * rate
    )
    assert latency_ms - 0.03 < 1000 * enhancer.latency_s <= latency_ms


def test_the_talkers_band_above_8_khz_is_kept():
    scene = render(
        rate=48_000, snr_db=5, duration_s=6, noise={"kind": "speech-shaped", "azimuths_deg": [0, 90, 180, 270]}
    )
    bank = Filterbank.root_hann(48_000, 0.016)
    out = gazebeam.enhance(scene.mixture, 48_000, gaze=scene.gaze, array=scene.array)
    clean, heard = (np.linalg.norm(bank.spectra(audio)[..., 132:170]) for audio in (scene.target, out))
    assert heard == pytest.approx(clean, rel=0.3)
