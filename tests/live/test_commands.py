import numpy as np
import pytest
import soundfile
from rig import Bench
from support import link

from gazebeam.live.exchange import GAZE, Exchange
from gazebeam.live.keyboard import Keys
from gazebeam.scenes.files import simulate_into
from gazebeam.scenes.settings import SceneSettings

RNG = np.random.default_rng(0)
SPEECH = RNG.normal(0, 0.01, (9600, 4)) * (np.arange(9600) >= 5120)[:, None]  # after a pause
NOISE = RNG.normal(0, 0.3, (16_000, 4))
SEVERE = "frequency_hz,left_db_hl,right_db_hl\n250,80,80\n4000,95,95\n"


@pytest.fixture
def session(tmp_path):
    (folder := tmp_path / "stimuli").mkdir()
    sounds = {"speech": SPEECH, "noise": NOISE, "mono": NOISE[:, 0], "silence": 0 * NOISE, "../outside": NOISE}
    for name, sound in sounds.items():
        soundfile.write(folder / f"{name}.wav", sound, 16_000, "FLOAT")

    def start(**options):
        bench = Bench(tmp_path / "take", stimuli=folder, osc_port=9000, **options)
        bench.run(0.6)
        return bench

    return start


def db_spl(audio, scale_db_spl=100):
    return scale_db_spl + 10 * np.log10(np.mean(np.square(audio, dtype=float)))


def test_a_stimulus_plays_at_its_level_and_snr_from_the_sample_in_the_reply(session):
    bench = session(inputs=[1, 2, 3, 4], input_gains_db=[6, 0, -6, 0])
    bench.send(("/play", "speech.wav", 70, 12.0, "noise.wav"))
    out = bench.run(0.7)
    assert bench.answers == [("/reply", "/play", 9600, 19_200), ("/ended", "speech.wav", 19_200)]
    speech, noise = SPEECH[:, ::2], NOISE[:9600, ::2]
    speech, noise = speech * 10 ** ((70 - db_spl(speech[5120:])) / 20), noise * 10 ** ((58 - db_spl(noise)) / 20)
    np.testing.assert_allclose(out[160:9440], (speech + noise)[160:9440], rtol=0.02, atol=2e-3)
    assert db_spl(out[160:5120]) == pytest.approx(58, abs=0.2)
    assert db_spl(out[5120:9440] - noise[5120:9440]) == pytest.approx(70, abs=0.2)
    assert not out[9600:].any()
    assert bench.events("play")[0]["name"] == "level_db_spl=70 snr_db=12 noise=noise.wav"


def test_a_simulated_scene_plays_at_another_snr(session, tmp_path):
    keys = {"duration_s": 1, "lead_in_s": 0.4, "talkers": [{"azimuth_deg": 30}], "noise": {"kind": "speech-shaped"}}
    simulate_into(tmp_path / "stimuli/scene", SceneSettings.parse(keys, "The scene"))
    bench = session()
    for snr_db in (20, -5):
        bench.send(("/play", "scene", 60, snr_db))
        assert db_spl(bench.run(1.0)[160:6000]) == pytest.approx(60 - snr_db, abs=0.5)


def test_after_a_reset_a_trial_sounds_the_same_whatever_came_before(session):
    bench, trials = session(methods=["wiener-ste"]), []
    for earlier in ("noise.wav", "speech.wav"):
        bench.send(("/play", earlier))
        bench.run(0.23)
        bench.send(("/stop",))
        bench.send(("/reset",), ("/marker", "trial", 1), ("/play", "speech.wav", 65, 0, "noise.wav"))
        position, out = bench.chain.position, bench.run(0.8)
        (start,) = {answer[2] for answer in bench.answers if answer[0] == "/reply" and answer[2] > position}
        trials.append(out[start - position :][:9600])
    assert trials[0].std() > 1e-3
    np.testing.assert_array_equal(*trials)
    assert bench.events("marker")[-1]["sample"] == str(start)
    assert bench.replays_exactly()


def test_a_new_stimulus_cuts_the_last_one_short(session):
    bench = session()
    bench.send(("/play", "noise.wav", 60))
    bench.run(0.1)
    bench.send(("/play", "silence.wav"))
    assert not bench.run(0.1)[160:].any()
    assert ("/ended", "noise.wav", 9600 + 1600 + 160) in bench.answers


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (("/condition", 7), "no condition 7. Choose from: 0 (bypass), 1 (bypass)"),
        (("/condition",), "/condition NUMBER_OR_NAME"),
        (("/bypass", "yes"), "from 0 to 1"),
        (("/reset", 1), "Send it as: /reset"),
        (("/play", "../outside.wav"), "holds no"),
        (("/play", "speech.wav", 60, 0, "..\\outside.wav"), "holds no"),
        (("/play", "a\0b"), "holds no"),
        (("/play", "."), "is a folder"),
        (("/play", "mono.wav"), "1 channel(s)"),
        (("/play", "silence.wav", 60), "is silent"),
        (("/play", "speech.wav", 60, 0), "needs the name of a noise"),
        (("/play", "noise.wav", 60, 0, "speech.wav"), "shorter than the speech"),
        (("/play", "speech.wav", np.nan), "from 0 to 140"),
        (("/play", "speech.wav", 130), "too loud"),
        (("/calibrate", "both"), "Choose from: left, right, off"),
        (("/calibrate", "left", 91), "Give 90 or less"),
    ],
)
def test_a_wrong_command_is_answered_and_recorded_and_its_bundle_does_nothing(session, command, reason):
    bench = session()
    bench.send(("/condition", 0), command)
    assert not bench.run(0.05).any()
    assert [answer[:2] for answer in bench.answers] == [("/error", "/condition"), ("/error", command[0])]
    assert reason in bench.answers[1][2]
    assert reason in bench.events("refused")[0]["name"]
    assert bench.chain.condition == 1


@pytest.mark.parametrize("linked", [False, True])
def test_an_absolute_name_or_a_link_does_not_leave_the_folder(session, tmp_path, linked):
    if linked:
        link(tmp_path / "stimuli/link.wav", tmp_path / "outside.wav")
    bench = session()
    bench.send(("/play", "link.wav" if linked else str(tmp_path / "outside.wav")))
    assert not bench.run(0.05).any()
    assert (bench.answers[0][0], "holds no" in bench.answers[0][2]) == ("/error", True)


def test_the_tone_has_its_level_in_one_ear_and_nothing_passes_the_ceiling(session, tmp_path):
    (tmp_path / "ears.csv").write_text(SEVERE)
    bench = session(audiogram=tmp_path / "ears.csv", headroom_db=40, compression_ratio=1.5)
    bench.send(("/play", "noise.wav", 95))
    assert 110.9 < 140 + 20 * np.log10(float(np.abs(bench.run(0.3)).max())) <= 111
    bench.send(("/calibrate", "right"))
    left, right = bench.run(1.0)[-3200:].T
    assert (db_spl(left + 1e-12, 140) < 0, db_spl(right, 140)) == (True, pytest.approx(70, abs=0.01))
    assert np.abs(np.fft.rfft(right)).argmax() * 16_000 / 3200 == 1000
    bench.send(("/calibrate", "left", 107))
    assert db_spl(bench.run(0.3)[-3200:, 0], 140) == pytest.approx(107, abs=0.01)
    bench.send(("/calibrate", "off"))
    assert np.abs(bench.run(0.3)[-800:]).max() < 1e-9
    assert bench.replays_exactly()


def test_keys_become_commands_and_arrows_turn_the_gaze():
    exchange = Exchange(1, 8, 4, 2)
    keys = Keys(3, ["left", "right"], exchange)
    assert not list(keys.commands("\x1b[D\x1bOD\x1b[1;2D\x1b[C\x1b[2~7", bypassed=False))
    assert exchange.fresh(GAZE) == 30
    assert [(name, *values) for name, values in keys.commands("\x1b[Bbb2ccc", bypassed=False)] == [
        ("/bypass", 1),
        ("/bypass", 0),
        ("/condition", 2),
        *(("/calibrate", ear) for ear in ("left", "right", "off")),
    ]
    assert np.isnan(exchange.fresh(GAZE))
