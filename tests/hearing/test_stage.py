import numpy as np
import pytest
import soundfile
from scipy import signal
from support import short_scene

import gazebeam
from gazebeam.hearing.prescription import FREQUENCIES_HZ, gain_filter, nal_r_db
from gazebeam.hearing.settings import HearingSettings
from gazebeam.hearing.stage import HearingStage

LOSSES = [[0] * 6, [20, 25, 35, 50, 60, 70], [60, 70, 80, 85, 90, 95], [10, 10, 10, 15, 60, 80]]
AUDIOGRAM = "Frequency (Hz);Left (dB HL);Right (dB HL)\n250;40;0\n1000;40;0\n3000;;0\n8000;40;0\n"
FLAT_40_DB = [1.4, 10.4, 19.4, 17.4, 16.4, 16.4]


def stage(tmp_path, rate=16_000, **settings):
    (tmp_path / "ears.csv").write_text(AUDIOGRAM)
    return HearingStage(rate, ["left", "right"], HearingSettings(audiogram=tmp_path / "ears.csv", **settings))


def gain_db(stage, hz, level_dbfs, rate=16_000):
    tone = np.sqrt(2) * 10 ** (level_dbfs / 20) * np.sin(2 * np.pi * hz * np.arange(rate) / rate)
    return 20 * np.log10(stage.process(np.column_stack([tone, tone]))[rate // 2 :].std(axis=0)) - level_dbfs


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_each_ear_gets_its_own_prescription(tmp_path, rate):
    gains = [gain_db(stage(tmp_path, rate), hz, -50, rate) for hz in FREQUENCIES_HZ]
    np.testing.assert_allclose(gains, np.column_stack([FLAT_40_DB, np.zeros(6)]), atol=0.3)


@pytest.mark.parametrize("loss_db", LOSSES)
def test_gains_are_pyclaritys(loss_db):
    nalr = pytest.importorskip("clarity.enhancer.nalr", reason="the clarity extra is not installed")
    theirs, _ = nalr.NALR(510, 16_000).build(nalr.Audiogram(np.array(loss_db), FREQUENCIES_HZ))
    ours = gain_filter(nal_r_db(np.array(loss_db, float)), 16_000)
    responses = (np.abs(signal.freqz(taps, worN=np.arange(250, 6001, 250), fs=16_000)[1]) for taps in (ours, theirs))
    np.testing.assert_allclose(*(20 * np.log10(response) for response in responses), atol=0.4)


def test_compression_has_its_ratio_and_the_stage_adds_under_a_millisecond(tmp_path):
    soft, loud = (gain_db(stage(tmp_path, compression_ratio=2, headroom_db=20), 200, level) for level in (-46, -26))
    np.testing.assert_allclose(soft - loud, 10, atol=1)
    assert gain_db(stage(tmp_path, compression_ratio=3), 100, 63.5 - 100)[1] == pytest.approx(0, abs=1)
    response = stage(tmp_path, compression_ratio=1.001).process(np.eye(2000, 1) * [1e-4, 1e-4])[:, 0]
    assert signal.group_delay((response, 1), np.arange(125, 8000, 125), fs=16_000)[1].max() < 16


def test_blocks_change_nothing(tmp_path):
    audio, pieces = short_scene().target[16_000:20_000] * 5, stage(tmp_path, compression_ratio=2)
    parts = [pieces.process(block) for block in np.array_split(audio, 131)]
    np.testing.assert_array_equal(np.concatenate(parts), stage(tmp_path, compression_ratio=2).process(audio))


def test_nothing_passes_the_limiter_and_it_recovers():
    limiter, audio = HearingStage(16_000, ["left", "right"], HearingSettings()), np.full((32_000, 2), 0.1, np.float32)
    audio[100:104] = [[1e30, 0], [np.nan, 0.1], [-np.inf, 0], [3, -3]]
    out = limiter.process(audio)
    assert np.abs(out).max() <= 10 ** (-6 / 20)
    np.testing.assert_array_equal(out[:100], audio[:100])
    np.testing.assert_allclose(out[-100:], audio[-100:], rtol=1e-4)


def test_enhance_applies_an_audiogram_and_says_when_it_limits(command, tmp_path):
    (tmp_path / "ears.csv").write_text(AUDIOGRAM)
    soundfile.write("in.wav", short_scene().mixture, 16_000, "FLOAT")
    status, _, message = command(
        "enhance", "in.wav", "-o", "out.wav", "--audiogram", "ears.csv", "--method", "wiener-ste", "--limit-dbfs", -20
    )
    assert (status, "--headroom-db" in message) == (0, True)
    left, right = soundfile.read("out.wav")[0].std(axis=0)
    assert left > 2 * right


@pytest.mark.parametrize("rows", ["0.25,10\n1,10", "250,10\n250,20", "250,-40\n500,-40", "250,10\n500,"])
def test_a_doubtful_audiogram_is_refused(tmp_path, rows):
    (tmp_path / "ears.csv").write_text(f"frequency_hz,left_db_hl\n{rows}")
    with pytest.raises(gazebeam.InputError, match=r"ears\.csv"):
        HearingStage(16_000, ["left"], HearingSettings(audiogram=tmp_path / "ears.csv"))
