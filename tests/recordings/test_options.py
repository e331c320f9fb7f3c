"""What `enhance` and `inspect` pass on to the gate, the engine, the gaze readers and the hearing stage."""

import json

import exports
import numpy as np
import pytest
import soundfile
from support import short_scene

import gazebeam
from gazebeam.recordings.inspection import inspect_file
from gazebeam.recordings.settings import GazeSource
from gazebeam.scenes.files import simulate_into

ENHANCE = ("enhance", "mixture.wav", "-o", "out.wav")
BYPASS = (*ENHANCE, "--method", "bypass")
MINE = """
import gazebeam


class Quieter:
    class Settings(gazebeam.Settings):
        gain: float = 0.5

    def __init__(self, setup, settings):
        self.bank = gazebeam.Filterbank.root_hann(setup.rate, 0.008)
        self.gain = settings.gain

    def process(self, frames):
        return gazebeam.Estimate(self.gain * frames.spectra[:, [0, 2]], azimuth_deg=frames.head_yaw_deg)
"""
QUIETER = ("--method", "mine.Quieter", "--method-file", "mine.py")


@pytest.fixture(autouse=True)
def scene(tmp_path):
    simulate_into(tmp_path, short_scene().settings)
    (tmp_path / "mine.py").write_text(MINE)
    return short_scene()


def read(name):
    return soundfile.read(name, dtype="float32")[0]


def test_a_users_method_runs_in_enhance_and_batch(command, scene, tmp_path):
    assert command(*ENHANCE, *QUIETER, "--set", "gain=0.25")[0] == 0
    np.testing.assert_allclose(read("out.wav"), 0.25 * scene.mixture[:, [0, 2]], atol=5e-3)
    (tmp_path / "list.csv").write_text("audio,method,settings\nmixture.wav,mine.Quieter,gain=0.25\n")
    assert command("batch", "list.csv", "-o", "done", "--method-file", "mine.py")[0] == 0
    np.testing.assert_array_equal(read("done/mixture.wav"), read("out.wav"))
    assert "also an input" in command(*ENHANCE, *QUIETER, "--trace", "mine.py")[2]


def test_shadows_add_up_to_the_output_also_with_a_skipped_channel(command, scene):
    noise = scene.unwanted["noise"]
    for name, sound in {"mixture": scene.mixture, "noise": noise, "rest": scene.mixture - noise}.items():
        soundfile.write(f"{name}.wav", sound[:, [0, 0, 1, 2, 3]], 16_000, "FLOAT")
    options = ("--method", "mvdr-gaze", "--gaze", "gaze.csv", "--mics", "skip," + ",".join(scene.array.mics))
    parts = ("--shadow", "noise.wav", "--shadow-output", "n.wav", "--shadow", "rest.wav", "--shadow-output", "r.wav")
    assert command(*ENHANCE, *options, *parts)[0] == 0
    np.testing.assert_allclose(read("n.wav") + read("r.wav"), read("out.wav"), atol=1e-5)
    expected = gazebeam.shadow(scene.mixture, [noise], 16_000, method="mvdr-gaze", gaze=gazebeam.read_gaze("gaze.csv"))
    np.testing.assert_allclose(read("n.wav"), expected[0], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--shadow", "noise.wav"), "one --shadow-output for each"),
        (("--shadow", "target.wav", "--shadow-output", "t.wav"), "at every microphone"),
        (("--shadow", "noise.wav", "--shadow-output", "noise.wav"), "also an input"),
        (("--gaze", "gaze.csv", "--shared-clock", 0, "--gaze-offset", 0), "Give one"),
        (("--gaze", "gaze.csv", "--head-offset", 0), "head pose"),
    ],
)
def test_options_that_do_not_fit_together_are_refused(command, options, message):
    status, _, error = command(*BYPASS, *options)
    assert (status, message in error) == (2, True)


def test_a_shared_clock_places_gaze_and_head_pose(command, tmp_path):
    times = np.arange(-1, 6, 0.01)
    exports.table(tmp_path / "eyes.csv", ["time_s", "azimuth_deg"], zip(1.74e9 + times, 10 * times, strict=True))
    exports.table(tmp_path / "head.csv", ["time_s", "head_yaw_deg"], zip(1.74e9 + times, -5 * times, strict=True))
    options = ("--gaze", "eyes.csv", "--head-pose", "head.csv", "--shared-clock", 1.74e9)
    assert command(*ENHANCE, *QUIETER, *options, "--trace", "t.csv")[0] == 0
    trace = np.genfromtxt("t.csv", delimiter=",", names=True)
    np.testing.assert_allclose(trace["gaze_deg"], 10 * trace["time_s"], atol=0.2)
    np.testing.assert_allclose(trace["azimuth_deg"], -5 * trace["time_s"], atol=0.2)
    assert trace.dtype.names[-1] == "own_voice"
    facts = json.loads(command("inspect", "eyes.csv", *options[2:], "--json")[1])
    assert (facts["span_s"][0], facts["head_yaw"], facts["clock"]) == (-1, True, "the audio's")


def test_a_ceiling_applies_without_an_audiogram(command):
    status, _, message = command(*BYPASS, "--ceiling-db-spl", 70)
    assert (status, "limiter" in message) == (0, True)
    assert np.abs(read("out.wav")).max() == pytest.approx(10 ** (-30 / 20), rel=0.01)


def test_the_report_lists_every_warning_and_setting(command, scene, tmp_path):
    soundfile.write("mixture.wav", scene.mixture * [1, 1, 1, 0], 16_000)
    options = ("--gaze", "gaze.csv", "--gaze-offset", 3, "--limit-dbfs", -40, "--report", "r.html")
    status, _, message = command(*ENHANCE, "--method", "mvdr-gaze", *options)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (status, message.count("Warning"), page.count('role="alert"')) == (0, 3, 3)
    for text in (
        "covers only 40%",
        "Channel 4 (right-rear) is silent",
        "The limiter",
        "3.000 s",
        "lead_in_s=1.0",
        "limit_dbfs=-40",
    ):
        assert text in page


def test_inspect_lists_what_enhance_refuses_and_the_remedy_works(command, scene, tmp_path):
    gaze = scene.gaze
    exports.table(tmp_path / "ms.csv", ["time_s", "azimuth_deg"], ((1000 * time_s, 30) for time_s in gaze.time_s))
    soundfile.write("flipped.wav", scene.mixture * [1, 1, -1, -1], 16_000)
    for audio, options in (("flipped.wav", ()), ("mixture.wav", ("--gaze", "ms.csv"))):
        (problem,) = json.loads(command("inspect", audio, *options, "--json")[1])["problems"]
        status, _, message = command("enhance", audio, "-o", "out.wav", *options)
        assert (status, problem in message, (tmp_path / "out.wav").exists()) == (2, True, False)
    assert "milliseconds" in command("inspect", "ms.csv")[1]
    mended = command("inspect", "mixture.wav", "--gaze", "ms.csv", "--gaze-layout", "time_unit=ms", "--json")
    assert json.loads(mended[1])["problems"] == []


def test_inspect_describes_channels_that_have_no_names(command, scene):
    soundfile.write("ears.wav", scene.mixture[:, [0, 2]], 16_000)
    soundfile.write("three.wav", scene.mixture[:, :3] * [1, 0, 1], 16_000)
    assert json.loads(command("inspect", "ears.wav", "--json")[1])["pairing"] == "both ears"
    assert "Channel 2 is silent" in command("inspect", "three.wav")[1]
    assert "does not apply" in command("inspect", "gaze.csv", "--mics", "left-front,left-rear")[2]


def test_inspect_takes_the_options_that_its_messages_advise(command):
    by_sound = ("--gaze-sound", "mixture.wav", "--gaze-sound-start", 0)
    found = command("inspect", "mixture.wav", "--gaze", "gaze.csv", *by_sound, "--json")
    assert json.loads(found[1])["problems"] == []
    assert "Inspect the audio with it" in command("inspect", "gaze.csv", "--gaze-sound", "mixture.wav")[2]
    as_read, less_bias = (
        json.loads(command("inspect", "gaze.csv", "--json", *options)[1])["azimuth_deg_5_50_95"]
        for options in ((), ("--gaze-bias-deg", 10))
    )
    np.testing.assert_allclose(np.subtract(as_read, less_bias), 10, atol=0.11)


def test_a_pair_of_times_is_read_as_single_numbers_are():
    assert GazeSource.parse({"gaze": __file__, "fixation": "0,5: 4,25"}, "enhance").fixation == (0.5, 4.25)
    with pytest.raises(gazebeam.InputError, match="'1,500' is ambiguous"):
        GazeSource.parse({"gaze": __file__, "fixation": "0:1,500"}, "enhance")


@pytest.mark.parametrize("fifth", ["silent", "skipped"])
def test_inspect_pairs_the_channels_beside_one_that_is_no_microphone(scene, tmp_path, fifth):
    other = np.random.default_rng(0).normal(0, 0.03 * (fifth == "skipped"), len(scene.mixture))
    soundfile.write(tmp_path / "five.wav", np.column_stack([other, scene.mixture]), 16_000, "FLOAT")
    options = {"mics": "skip,left-front,left-rear,right-front,right-rear"} if fifth == "skipped" else {}
    assert inspect_file(tmp_path / "five.wav", options)["pairing"] == "channels [2, 3] on one ear, [4, 5] on the other"
