import tracemalloc

import numpy as np
import pystoi
import pytest
import soundfile
from support import short_scene

from gazebeam import InputError, score
from gazebeam.methods.base import Truth
from gazebeam.metrics.catalogue import METRICS
from gazebeam.metrics.monaural import BAND_IMPORTANCE
from gazebeam.metrics.scoring import score_files
from gazebeam.metrics.spatial import direction_error_deg

RATE = 16_000
CLEAN, NOISE = np.random.default_rng(0).normal(size=(2, 2 * RATE, 2))


def test_estoi_is_pystois_mean_over_the_ears_and_leaves_the_global_generator():
    scene, state = short_scene(), np.random.get_state()[1].copy()  # noqa: NPY002
    found = score(scene.target, scene.mixture[:, [0, 2]], RATE)
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    ears = [pystoi.stoi(scene.target[:, ear], scene.mixture[:, 2 * ear], RATE, extended=True) for ear in (0, 1)]
    assert found == pytest.approx(np.mean(ears), abs=1e-6)


def test_segsnr_skips_silent_frames_and_is_not_clamped():
    clean = np.repeat([1.0, -1, 0, 0], RATE // 2)
    error = np.repeat([10, 100, 1e3, 1e3], RATE // 2)
    assert score(clean, clean + error, RATE, "segsnr_db") == pytest.approx(-30)


def test_si_sdr_ignores_scale():
    assert score(CLEAN, 7 * (CLEAN + 0.1 * NOISE), RATE, "si_sdr_db") == pytest.approx(20, abs=0.1)


def test_weighted_snr_weighs_each_band_by_its_importance():
    assert BAND_IMPORTANCE.sum() == pytest.approx(1)
    hz = np.fft.rfftfreq(2 * RATE, 1 / RATE)[:, None]
    error = np.fft.irfft(np.fft.rfft(CLEAN, axis=0) * np.where((hz > 1778.3) & (hz < 2238.7), 0.01, 0.1), axis=0)
    assert score(CLEAN, CLEAN + error, RATE, "siw_snr_db") == pytest.approx(20 + 20 * 0.0898, abs=0.01)


def test_interaural_errors_measure_a_known_change():
    shifted = np.column_stack([CLEAN[:, 0] * 2, np.roll(CLEAN[:, 1], 2)])
    assert score(CLEAN, shifted, RATE, "ild_error_db") == pytest.approx(6.02, abs=0.05)
    assert score(CLEAN, shifted, RATE, "itd_error_us") == pytest.approx(125, abs=2)


def test_direction_error_counts_single_talk_only():
    voices = np.repeat([[1.0, 0], [0, 0], [0, 1], [1, 1]], RATE, axis=0)
    truth = Truth(voices, voices, voices, np.tile([175.0, -20], (4 * RATE, 1)))
    assert direction_error_deg(np.arange(4) + 0.5, np.array([-175, 0, 0, 90]), truth, RATE) == 15


@pytest.mark.parametrize("metric", METRICS)
def test_short_or_silent_input_gets_a_message(metric):
    for clean, processed, message in (
        (CLEAN[:999], NOISE[:999], "lasts"),
        (0 * CLEAN, NOISE, "silent"),
        (CLEAN, 0 * NOISE, "silent"),
    ):
        with pytest.raises(InputError, match=message):
            score(clean, processed, RATE, metric)


def test_a_brief_sound_in_silence_has_no_estoi():
    with pytest.raises(InputError, match="too little speech"):
        score(CLEAN * (np.arange(2 * RATE) < 2000)[:, None], NOISE, RATE)


@pytest.mark.parametrize("metric", ["haspi", "mbstoi"])
def test_clarity_metrics_repeat_and_fall_with_noise(metric):
    pytest.importorskip("clarity.evaluator", reason="the clarity extra is not installed")
    scene, span = short_scene(), slice(RATE, int(2.2 * RATE))
    clean, noise = scene.target[span], scene.truth.noise[span, ::2]
    noisy, again, slight = (score(clean, clean + gain * noise, RATE, metric) for gain in (2, 2, 0.1))
    assert noisy == again < slight


STREAMED = ["estoi", "segsnr_db", "si_sdr_db", "siw_snr_db", "ild_error_db", "itd_error_us"]


def short_pieces(monkeypatch):
    for module in ("pair", "estoi"):
        monkeypatch.setattr(f"gazebeam.metrics.{module}.PIECE_S", 1)


@pytest.mark.parametrize(("rate", "samples"), [(10_000, 128 * 300), (16_000, 64_001), (22_050, 80_000)])
def test_estoi_in_pieces_is_pystois(monkeypatch, rate, samples):
    short_pieces(monkeypatch)
    clean, noisy = short_scene().target[:samples, 0], short_scene().mixture[:samples, 0]
    expected = pystoi.stoi(clean.astype(float), noisy.astype(float), rate, extended=True)
    assert score(clean, noisy, rate) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("metric", STREAMED[1:])
def test_pieces_change_no_score(monkeypatch, metric):
    clean, noisy = short_scene().target, short_scene().mixture[:, [0, 2]]
    whole = score(clean, noisy, RATE, metric)
    short_pieces(monkeypatch)
    assert score(clean, noisy, RATE, metric) == pytest.approx(whole, abs=0.02 if metric == "siw_snr_db" else 1e-6)


def test_files_are_scored_in_memory_that_does_not_grow_with_them(tmp_path, monkeypatch):
    short_pieces(monkeypatch)
    monkeypatch.setattr("gazebeam.metrics.alignment._SEARCHED_S", 4)
    clean, noisy = short_scene().target, short_scene().mixture[:, [0, 2]]
    peaks = []
    for repeats in (1, 1, 5):  # the first run loads and compiles
        soundfile.write(tmp_path / "clean.wav", np.tile(clean, (repeats, 1)), RATE, "FLOAT")
        soundfile.write(tmp_path / "early.wav", np.tile(noisy, (repeats, 1))[100:], RATE, "FLOAT")
        if peaks:
            tracemalloc.start()
        scores = score_files(tmp_path / "clean.wav", tmp_path / "early.wav", STREAMED)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + clean.nbytes
    assert scores["delay_samples"] == -100
    assert scores["si_sdr_db"] == pytest.approx(score(clean, noisy, RATE, "si_sdr_db"), abs=0.01)


def test_unrelated_files_are_warned_of(tmp_path, caplog):
    scene = short_scene()
    for name, audio in {"clean": scene.target, "noisy": scene.mixture[:, ::2], "other": scene.target[::-1]}.items():
        soundfile.write(tmp_path / f"{name}.wav", audio, RATE, "FLOAT")
    score_files(tmp_path / "clean.wav", tmp_path / "noisy.wav", ["si_sdr_db"])
    assert not caplog.text
    score_files(tmp_path / "clean.wav", tmp_path / "other.wav", ["si_sdr_db"])
    assert "unrelated" in caplog.text


def test_integers_are_scaled_as_soundfile_scales_them():
    steps = (3000 * (CLEAN + 0.1 * NOISE)).astype(np.int16)
    assert score(CLEAN * 3000 / 2**15, steps, RATE, "segsnr_db") == pytest.approx(20, abs=0.1)


def test_a_file_that_holds_only_a_part_of_the_other_is_warned_of(tmp_path, caplog):
    soundfile.write(tmp_path / "clean.wav", short_scene().target, RATE, "FLOAT")
    soundfile.write(tmp_path / "cut.wav", short_scene().target[: 3 * RATE], RATE, "FLOAT")
    score_files(tmp_path / "cut.wav", tmp_path / "clean.wav", ["si_sdr_db"])
    assert not caplog.text
    score_files(tmp_path / "clean.wav", tmp_path / "cut.wav", ["si_sdr_db"])
    assert "share only 3.0 s of the clean one's 5.0 s" in caplog.text


@pytest.mark.parametrize("rate", ["estoi", 0, 16])
def test_a_rate_must_be_in_hertz(rate):
    with pytest.raises(InputError, match="number of hertz"):
        score(CLEAN, CLEAN, rate)


def test_weighted_snr_leaves_out_the_bands_above_a_low_rate():
    assert score(CLEAN, 1.1 * CLEAN, 8000, "siw_snr_db") == pytest.approx(20)


@pytest.mark.parametrize(
    ("delay", "finding"),
    [(64, "processed audio trails the clean by 64 samples (4.0 ms)"), (-500, "clean audio")],
)
def test_arrays_that_are_out_of_step_are_warned_of(caplog, delay, finding):
    clean, noisy = short_scene().target, short_scene().mixture[:, ::2]
    score(clean, noisy, RATE, "si_sdr_db")
    score(clean, np.roll(noisy, delay, axis=0), RATE, "si_sdr_db", checks=False)
    assert not caplog.text
    score(clean, np.roll(noisy, delay, axis=0), RATE, "si_sdr_db")
    assert finding in caplog.text


def test_unrelated_arrays_are_warned_of(caplog):
    score(short_scene().target, short_scene().target[::-1], RATE, "si_sdr_db")
    assert "unrelated" in caplog.text


def test_an_absurd_sample_is_refused_in_the_clean_audio_and_scored_in_the_processed(tmp_path):
    clean = short_scene().target
    spoiled = clean.copy()
    spoiled[70_000, 1] = 1e30
    assert score(clean, spoiled, RATE, "si_sdr_db") < 30  # the mean of a perfect ear and a ruined one
    with pytest.raises(InputError, match=r"clean audio has an absurd sample.* at 4\.375 s in channel 2"):
        score(spoiled, clean, RATE)
    for name, audio in {"clean": clean, "spoiled": spoiled}.items():
        soundfile.write(tmp_path / f"{name}.wav", audio, RATE, "FLOAT")
    with pytest.raises(InputError, match=r"spoiled\.wav has an absurd sample"):
        score_files(tmp_path / "spoiled.wav", tmp_path / "clean.wav")


def test_audio_on_its_side_is_named_as_such():
    with pytest.raises(InputError, match="Transpose"):
        score(CLEAN.T, NOISE.T, RATE)


def test_no_delay_is_invented_for_output_that_keeps_only_the_envelope(tmp_path, caplog):
    clean = short_scene().target
    frames = clean.reshape(-1, 160, 2)
    carrier = np.random.default_rng(0).normal(size=frames.shape)
    vocoded = (frames.std(axis=1, keepdims=True) * carrier).reshape(clean.shape)
    for name, audio in {"clean": clean, "vocoded": vocoded}.items():
        soundfile.write(tmp_path / f"{name}.wav", audio, RATE, "FLOAT")
    scores = score_files(tmp_path / "clean.wav", tmp_path / "vocoded.wav", ["estoi"])
    assert scores["delay_samples"] == 0
    assert scores["estoi"] == pytest.approx(score(clean, vocoded, RATE), abs=1e-6)
    assert not caplog.text
